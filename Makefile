PYTHON ?= python3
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

.venv/.run: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 13) else "soundfold needs Python 3.11 to 3.13. Try: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

.venv/.dev: .venv/.run envs/requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps -r envs/requirements-dev.txt
	touch $@

# For maintainers, after a change to the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
pins:
	$(COMPILE) --all-extras -o envs/requirements-dev.txt
	$(COMPILE) --extra slurm -c envs/requirements-dev.txt -o envs/requirements.txt
