import inspect
import subprocess
import sys
import tomllib
import zipfile

import yaml
from packaging.requirements import Requirement

import soundfold
from builders import CHECKOUT
from soundfold.inference.bundle import Bundle

DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
ONLY_FOR_PLANNING = {"filelock", "huggingface-hub", "platformdirs", "requests", "snakemake", "tqdm", "typer"}


def test_the_conda_environments_agree_with_pyproject():
    listed = set()
    for path in (CHECKOUT / "envs" / name for name in ("base.yaml", "train.yaml")):
        environment = yaml.safe_load(path.read_text())
        assert environment["channels"] == ["conda-forge"]
        listed |= set(environment["dependencies"][-1]["pip"])
    assert listed == {entry for entry in DEPENDENCIES if Requirement(entry).name not in ONLY_FOR_PLANNING}


def test_every_install_asks_for_the_same_python():
    version = (CHECKOUT / ".python-version").read_text().strip()
    major, minor = map(int, version.split("."))
    wanted = f">={version},<{major}.{minor + 1}"
    for name in ("pyproject.toml", "light/pyproject.toml"):
        assert tomllib.loads((CHECKOUT / name).read_text())["project"]["requires-python"] == wanted
    for name in ("base", "train", "train-gpu"):
        assert yaml.safe_load((CHECKOUT / f"envs/{name}.yaml").read_text())["dependencies"][0] == f"python{wanted}"


def test_the_light_install_is_the_same_code_with_fewer_libraries(tmp_path):
    light = tomllib.loads((CHECKOUT / "light/pyproject.toml").read_text())["project"]["dependencies"]
    assert set(light) < set(DEPENDENCIES)
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=CHECKOUT / "light", check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("soundfold_light-*.whl"))).namelist()
    assert {"soundfold/cli/main.py", "soundfold/survey/page.html", "soundfold/config/presets.yaml"} <= set(names)


def test_a_notebook_can_show_the_signatures():
    assert "Bundle" in str(inspect.signature(soundfold.load))
    assert "DataFrame" in str(inspect.signature(Bundle.table))


def test_the_gpu_environment_differs_only_in_its_tensorflow():
    plain, gpu = (
        set(yaml.safe_load((CHECKOUT / f"envs/{name}.yaml").read_text())["dependencies"][-1]["pip"])
        for name in ("train", "train-gpu")
    )
    assert gpu - plain == {"tensorflow[and-cuda]>=2.22"}
    assert {Requirement(entry).name for entry in plain - gpu} == {"tensorflow", "tensorflow-cpu"}


def test_the_pins_satisfy_pyproject_and_name_no_host():
    lines, development = (
        (CHECKOUT / f"envs/{name}.txt").read_text().splitlines() for name in ("requirements", "requirements-dev")
    )
    assert not any("://" in line for line in lines + development)
    pins = [line.split(";")[0].strip().split("==") for line in lines]
    assert {"==".join(pin) for pin in pins} <= {line.split(";")[0].strip() for line in development}
    for wanted in map(Requirement, DEPENDENCIES):
        versions = [version for name, version in pins if name == wanted.name]
        assert versions
        assert all(version in wanted.specifier for version in versions)


def test_the_wheel_holds_a_workflow_that_plans(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    command = [sys.executable, "-m", "soundfold", "run", "results/task2/report.html", "-n"]
    run = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONPATH": str(site), "HOME": str(tmp_path)}, text=True, capture_output=True
    )
    assert "task2: report" in run.stdout, run.stderr
    assert str(site / "soundfold/_workflow/profiles/default") in run.stderr
