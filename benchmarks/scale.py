"""Large inputs: python -m benchmarks.scale CASE... Each needs up to 15 GB of scratch space."""

import json
import random
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.measure import SOUNDFOLD, configure, generate, measure, show, workflow
from soundfold.core.layout import STORE, usage_file
from soundfold.io.tables import read_own_table, write_table
from soundfold.io.verdicts import COLUMNS

TARGET = "results/t/metrics.tsv"
CHEAP = {"features": {"sample_rate": 4000}, "model": {"components": 1, "iterations": 1}}


def prepare(
    folder: Path, files: int, seconds: float, rate: int, classes: int = 3, every: float = 10, **task: object
) -> Path:
    generate(folder, "data", files, seconds, rate, random.randrange(2**31), "--classes", classes, "--every", every)
    configure(folder, t={"preset": "task3", "data": {"root": "data"}} | task)
    return folder


def step(name: str, command: Sequence[object], folder: Path, *, runs: int = 1) -> float:
    """Of several runs, the one of median time counts."""
    measured = sorted(measure(command, folder) for _ in range(runs))[runs // 2]
    show(name, measured.seconds, round(measured.largest_mb), round(measured.total_mb))
    return measured.seconds


def show_stages(folder: Path) -> None:
    """Each stage's summed time, its largest job, and how close any job came to the memory that it declared."""
    by_rule: dict[str, dict[str, Any]] = defaultdict(dict)
    for spec in sorted((folder / STORE / "specs").iterdir()):
        head, work = map(json.loads, spec.read_bytes().splitlines())
        if (usage := folder / usage_file(work["digest"])).exists():
            by_rule[work["rule"]][work["digest"]] = head | json.loads(usage.read_bytes())
    for rule, jobs in by_rule.items():
        costs = jobs.values()
        share = max(cost["peak_mb"] / cost["mem_mb"] for cost in costs)
        seconds, largest = sum(cost["seconds"] for cost in costs), max(cost["peak_mb"] for cost in costs)
        show(f"  {rule}, {len(costs)} job(s)", seconds, largest, "", f"at most {share:.0%} of its mem_mb")


def demo(scratch: Path) -> None:
    """The papers' five tasks, briefly trained."""
    settings = {"mlp": {"model": {"epochs": 2}}, "thesis": {"model": {"epochs": 1}}, "cnn": {"model": {"steps": 4}}}
    configure(scratch, **{name: {"settings": settings} for name in ("task1", "task2", "task3", "singing", "singer")})
    step("demo: dry run, with nothing made", workflow("-n"), scratch, runs=3)
    step("demo: first run", workflow(), scratch)
    show_stages(scratch)
    step("demo: dry run", workflow("-n"), scratch, runs=3)
    step("demo: nothing to do", workflow(), scratch, runs=3)
    for system in ("mlp", "gmm", "cnn"):
        changed = json.dumps({"task2": {"settings": {system: {"decision": {"threshold": 0.7}}}}})
        command = workflow("results/task2/metrics.tsv", "--config", f"tasks={changed}")
        step(f"demo: task2 with another threshold for {system}", command, scratch)
    step("--help", [*SOUNDFOLD, "--help"], scratch, runs=3)


def many_files(scratch: Path) -> None:
    for files in (1_000, 10_000, 100_000):
        folder = prepare(scratch / str(files), files, 0.2, 4000, systems=["gmm"], settings={"gmm": CHEAP})
        step(f"{files:,} files: first run", workflow(TARGET), folder)
        step(f"{files:,} files: dry run", workflow(TARGET, "-n"), folder, runs=3)
        step(f"{files:,} files: nothing to do", workflow(TARGET), folder, runs=3)
    show_stages(folder)
    configure(folder, t={"kind": "events", "data": {"root": "data"}, "folds": {"count": 5}})
    step("  dry run of a new cnn, 5 folds, every result", workflow("-n"), folder, runs=3)


def many_events(scratch: Path) -> None:
    for name in ("reference", "estimate"):
        with open(scratch / f"{name}.txt", "w") as file:
            for index in range(1_000_000):
                onset = index % 100 * 2 + random.random()
                file.write(f"{index // 100}.wav\t{onset:.3f}\t{onset + 1:.3f}\tclass{random.randrange(10)}\n")
    step("score a million events against a million", [*SOUNDFOLD, "score", "reference.txt", "estimate.txt"], scratch)
    # A weak model with a low threshold, so that there are many detections too.
    features = {"sample_rate": 1000, "bands": 8, "coefficients": 4}
    settings = {"gmm": CHEAP | {"features": features, "decision": {"sum_seconds": 0.2, "threshold": 0}}}
    folder = prepare(scratch / "events", 1020, 200, 1000, every=0.2, systems=["gmm"], settings=settings)
    table = folder / "data/files.tsv"
    table.write_text(table.read_text().replace("train", "test", 490))
    step("a million held-out events: the whole run", workflow(TARGET), folder)
    show("  detections", (folder / "results/t/predictions/gmm.tsv").read_bytes().count(b"\n") - 1)
    show_stages(folder)


def many_tags(scratch: Path) -> None:
    folder = prepare(scratch / "tags", 50_000, 0.2, 4000)
    configure(folder, t={"kind": "tags", "data": {"root": "data"}})
    (folder / "data/events.tsv").unlink()
    table, tags = folder / "data/files.tsv", [f"tag{number}" for number in range(200)]
    chances = [1 / rank for rank in range(1, len(tags) + 1)]
    files = {name: set(random.choices(tags, chances, k=random.randrange(6))) for name, _ in read_own_table(table)}
    forms: dict[str, list[Sequence[object]]] = {
        "lists": [("file", "label"), *((name, ";".join(own)) for name, own in files.items())],
        "rows": [("file", "label"), *((name, tag) for name, own in files.items() for tag in own or [""])],
        "columns": [("file", *tags), *((name, *(int(tag in own) for tag in tags)) for name, own in files.items())],
    }
    for form, (header, *rows) in forms.items():
        write_table(table, list(map(str, header)), rows)
        shutil.rmtree(folder / "results", ignore_errors=True)
        step(f"50,000 files, 200 tags as {form}: first dry run", workflow("-n"), folder)
        step("  dry run", workflow("-n"), folder, runs=3)
        step("  check", [*SOUNDFOLD, "check"], folder, runs=3)


def long_training(scratch: Path) -> None:
    settings = {
        "all": {"features": {"sample_rate": 2000}},
        "mlp": {"model": {"epochs": 1}},
        "gmm": {"model": {"iterations": 2}},
        "cnn": {"model": {"steps": 20}},
    }
    folder = prepare(scratch / "long", 52, 3600, 2000, settings=settings)
    table = folder / "data/files.tsv"
    table.write_text(table.read_text().replace("test", "train", 24))
    step("50 hours: features", workflow("results/t/features.tsv"), folder)
    for system in ("mlp", "gmm", "cnn"):
        step(f"50 hours: train {system} briefly", workflow(f"results/t/folds/test/{system}/model"), folder)
    show_stages(folder)


def long_prediction(scratch: Path) -> None:
    """With a fold's model of `auto`, as the final one leaves out the members that generated audio has no need of."""
    systems, settings = (
        ("mlp", "cnn", "yamnet", "auto"),
        {"mlp": {"model": {"epochs": 30}}, "cnn": {"model": {"steps": 100}}},
    )
    folder = prepare(scratch / "models", 12, 10, 44100, systems=systems, settings=settings)
    generate(folder, "long", 1, 36_000, 44100, random.randrange(2**31))
    for system in systems:
        measure(workflow(bundle := f"results/t/folds/test/{system}/model"), folder)
        predict = [*SOUNDFOLD, "predict", bundle]
        step(f"{system}: one file of 10 s", [*predict, "data/0/0.wav", "--out", f"{system}0"], folder)
        one, two = (
            step(
                f"  of 10 hours on {cores} core(s)",
                [*predict, "long", "--out", f"{system}{cores}", "--cores", cores],
                folder,
            )
            for cores in (1, 2)
        )
        show("  times as fast on 2", one / two)


def new_verdicts(scratch: Path) -> None:
    """A birdnet system analyses 20 hours. Three times it gets 100 more verdicts, is trained, and scores them again."""
    generate(scratch, "data", 120, 600, 16000, seed := random.randrange(2**31), "--classes", 8)
    generate(scratch, "other", 80, 10, 16000, seed + 1, "--classes", 8, "--examples", "examples")
    data = {"root": "data", "ignore": ["*.tsv"], "examples": "examples", "verdicts": "heard"}
    configure(scratch, t={"kind": "events", "data": data, "systems": ["birdnet"], "predict": {"root": "data"}})
    events, seconds = random.sample(list(read_own_table(scratch / "data/events.tsv")), 400), []
    for number in range(1, 5):
        # Every other one asks about the wrong class.
        rows = [
            (file, onset, offset, f"tone{(int(label[4:]) + index % 2) % 8}", ("yes", "no")[index % 2])
            for index, (file, onset, offset, label) in enumerate(events[100 * number - 100 : 100 * number])
        ]
        write_table(scratch / f"heard/verdicts.round{number}.tsv", COLUMNS, rows)
        if number == 1:
            step("round 1: train", workflow("results/t/models/birdnet"), scratch)
        title = "the first analysis" if number == 1 else f"round {number}: train, and score again"
        seconds.append(step(title, workflow("results/t/detections/birdnet"), scratch))
    show("  their median, as a share of the first", f"{statistics.median(seconds[1:]) / seconds[0]:.3f}")
    show_stages(scratch)


def task1_size(scratch: Path) -> None:
    """TUT Acoustic Scenes 2017 has 4,680 clips of 10 s in 15 classes and 4 folds."""
    settings = {"mlp": {"model": {"epochs": 3}}, "gmm": {"model": {"iterations": 3}}, "cnn": {"model": {"steps": 30}}}
    folder = prepare(scratch / "task1", 4680, 10, 44100, 15, preset="task1", settings=settings)
    events = [line.split("\t") for line in (folder / "data/events.tsv").read_text().splitlines()[1:]]
    rows = (f"{row[0]}\t{row[3]}\t{index % 4 + 1}\n" for index, row in enumerate(events))
    (folder / "data/files.tsv").write_text("file\tlabel\tfold\n" + "".join(rows))
    step("task 1's size, briefly trained", workflow(TARGET), folder)
    show_stages(folder)


if __name__ == "__main__":
    many, long = (many_files, many_events, many_tags), (long_training, long_prediction, new_verdicts)
    cases = {case.__name__: case for case in (demo, *many, *long, task1_size)}
    if not sys.argv[1:] or not cases.keys() >= set(sys.argv[1:]):
        sys.exit(f"{__doc__}\nCases: {', '.join(cases)}")
    show("", "seconds", "largest MB", "total MB")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))
