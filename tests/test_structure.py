"""What keeps the code easy to change: layers, kinds, and stages whose digests follow from their fields."""

import ast
import dataclasses
import re
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import CHECKOUT, catalogue, event_data, write_audio, write_config, write_rows, write_verdicts
from graphs import tiny_system
from soundfold.config.base import Settings
from soundfold.core.kinds import KINDS, Kind
from soundfold.core.machine import memory_mb, usable_cores
from soundfold.core.recordings import Answer, Audio, Event
from soundfold.core.source import PACKAGE
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.pipeline.rows import Rows, Selection
from soundfold.pipeline.stage import Product, with_all_needs
from soundfold.pipeline.stages import STAGES

LAYERS = [
    "core", "config", "metrics", "io", "data", "features", "models", "inference", "evaluation", "survey", "pipeline",
    "cli",
]  # fmt: skip
SOURCES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
# These serve estimates and the report's table of times, and shape no score.
WITHOUT_EFFECT = {"store", "stores", "lenders", "hop_seconds", "frame_bytes", "usage"}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_a_package_imports_only_from_those_before_it():
    assert {path.parts[0] for path in SOURCES} == {*LAYERS, "__init__.py", "__main__.py"}
    upwards = [
        (str(path), name)
        for path, tree in SOURCES.items()
        for name in imported(tree)
        if path.parts[0] in LAYERS
        and name.startswith("soundfold.")
        and name.split(".")[1] in LAYERS[LAYERS.index(path.parts[0]) + 1 :]
    ]
    assert upwards == []


def test_metrics_open_no_file_and_only_the_command_imports_snakemake():
    uses = {str(path): {name.split(".")[0] for name in imported(tree)} for path, tree in SOURCES.items()}
    assert not any(names & {"pathlib", "h5py", "os"} for path, names in uses.items() if path.startswith("metrics/"))
    assert [path for path, names in uses.items() if "snakemake" in names] == ["cli/run.py"]


def test_no_kind_is_compared_by_name():
    names = {*KINDS, *(name.upper() for name in KINDS)}
    comparisons = [
        (str(path), ast.unparse(node))
        for path, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.Match)
        and "kind" in ast.unparse(node)
        and any(getattr(each, "value", None) in names or getattr(each, "id", None) in names for each in ast.walk(node))
    ]
    assert comparisons == []


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """Of every rule."""
    folder = tmp_path_factory.mktemp("plan")
    event_data(folder / "data")
    write_audio(folder / "new/a.wav")
    for index in range(12):
        write_rows(folder / f"tables/{index:02}.tsv", [("onset",)])
    theirs = {"theirs": {"model": {"type": "scores", "folder": "tables"}}}
    write_verdicts(folder / "heard/verdicts.tsv", [("a.wav", 1, 2, "hum", "no")])
    own = {
        "kind": "events",
        "data": {"root": "data", "verdicts": "heard"},
        "predict": {"root": "new"},
        "alien": {"root": "new"},
    }
    settings = theirs | {"auto": {"members": ["cnn", "tiny"]}, "tiny": tiny_system(folder)}
    write_config(folder, singing={}, t=own | {"systems": ["mlp", "theirs", "auto"], "settings": settings})
    with chdir(folder):
        project = Project(load_config([]))
        return with_all_needs(
            job for task in ("singing", "t") for result in project.results(task).values() for job in result().jobs
        )


def test_each_rule_names_the_fields_that_its_stage_needs(jobs):
    text = "".join(path.read_text() for path in (CHECKOUT / "workflow/rules").glob("*.smk"))
    rules = {
        name: set(re.findall(r'(\w+)=needs\("\1"\)', body))
        for name, body in re.findall(r"use rule stage as (\w+) with:((?:\n .*)+)", text)
        if f'makes("{name}")' in body
    }
    assert rules.keys() == STAGES.keys()
    assert rules == {rule: {name for job in jobs if job.rule == rule for name in job.needs} for rule in STAGES}


def changed(value, draw):
    """With one change, at a depth and place that `draw` chooses."""
    if isinstance(value, Product | Selection):
        return dataclasses.replace(value, digest=value.digest + "0")
    if isinstance(value, Kind):
        return draw(st.sampled_from([kind for kind in KINDS.values() if kind != value]))
    if isinstance(value, Answer):
        return value._replace(verdict=value.verdict + "0")
    if isinstance(value, Audio):
        return value._replace(path=value.path + "0", digest=value.digest + "0")
    if isinstance(value, Settings):
        key = draw(
            st.sampled_from([key for key in type(value).model_fields if key != "file" or "sha256" not in dict(value)])
        )
        return value.model_copy(update={key: changed(getattr(value, key), draw)})
    if isinstance(value, dict) and value:
        key = draw(st.sampled_from(list(value)))
        return (
            {f"{name}0" if name == key else name: own for name, own in value.items()}
            if isinstance(value[key], str)
            else value | {key: changed(value[key], draw)}
        )
    if isinstance(value, list | tuple) and value:
        index = draw(st.integers(0, len(value) - 1))
        return [*value[:index], changed(value[index], draw), *value[index + 1 :]]
    if isinstance(value, int | float):
        return value + draw(st.sampled_from([1, 0.001]))
    return Path(f"{value}0") if isinstance(value, Path) else f"{value}0"


@pytest.mark.parametrize("rule", STAGES)
@given(data=st.data())
def test_changing_any_field_of_a_stage_changes_its_digest(jobs, rule, data):
    stage = data.draw(st.sampled_from([own for job in jobs if job.rule == rule for own in job.stages.values()]))
    assert dataclasses.replace(stage).digest == stage.digest
    for name, value in stage.arguments().items():
        if name not in WITHOUT_EFFECT:
            other = dataclasses.replace(stage, **{name: changed(value, data.draw)})
            # The files of a batch name its outputs instead.
            assert other.outputs() != stage.outputs() if name == "files" else other.digest != stage.digest, name


def test_a_stage_is_blind_to_the_columns_that_its_digest_leaves_out(tmp_path):
    first = catalogue(event_data(tmp_path / "data")).recordings
    relabelled = [each._replace(events=(Event(0, 1, "hum"), *each.seen_for(["beep"]).events)) for each in first]
    with chdir(tmp_path):
        for columns, only, same in ((["audio"], None, True), (["events"], ("beep",), True), (["events"], None, False)):
            views = [Rows(recordings).select([0, 3], columns, only) for recordings in (first, relabelled)]
            for view in views:
                view.rows.write()
            assert (views[0].digest == views[1].digest) == (views[0].read() == views[1].read()) == same


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 300 * 2**20, "job/cpu.max": "50000 100000"}),
        (
            "5:memory:/job/step\n4:cpu,cpuacct:/job\n0::/",
            {
                "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
                "memory/job/memory.limit_in_bytes": 300 * 2**20,
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100_000,
                "cpu/job/cpu.cfs_quota_us": 100_000,
                "cpu/job/cpu.cfs_period_us": 100_000,
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_memory_and_cores_are_the_least_that_a_control_group_allows(tmp_path, monkeypatch, own, files):
    monkeypatch.setattr("soundfold.core.machine.GROUPS", tmp_path)
    monkeypatch.setattr("soundfold.core.machine.OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(8))
    assert (memory_mb() > 300, usable_cores()) == (True, 8)
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (memory_mb(), usable_cores()) == (300, 1)
