VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lint setup pins benchmark test-cluster

run: .venv/.run
	$(BIN)/soundfold run results/task2/metrics.tsv

# The tests start the package hundreds of times, also where Python is told to keep no bytecode.
test: .venv/.dev
	$(BIN)/python -m compileall -q workflow
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks.run $(OPTIONS)

test-cluster: .venv/.dev
	bash tests/cluster/run.sh

setup: .venv/.run

.venv/.run: .python-version pyproject.toml envs/requirements.txt
	@test -x $(BIN)/pip || $(PYTHON) -V | grep -qF 'Python $(VERSION).' || { echo 'soundfold needs Python $(VERSION). Install it, or name it: make PYTHON=/path/to/python'; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -V | grep -qF 'Python $(VERSION).' || { echo '.venv has another Python than $(VERSION). Delete it, and run make again.'; exit 1; }
	$(BIN)/pip install --quiet --no-deps -r envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

.venv/.dev: .venv/.run envs/requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps -r envs/requirements-dev.txt
	touch $@

# For maintainers, after a change to the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --no-header --no-annotate pyproject.toml
pins:
	$(COMPILE) --all-extras -o envs/requirements-dev.txt
	$(COMPILE) --extra slurm -c envs/requirements-dev.txt -o envs/requirements.txt
