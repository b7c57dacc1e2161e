"""Time and memory of each feature through each interface, on a small input and on one ten times as large.

python -m benchmarks.run [--only PART] [--event-list FILE]
python -m benchmarks.run --against SCRIPT --data FOLDER --preset task2 --system mlp
python -m benchmarks.run --against SCRIPT --data FOLDER --system birdnet
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.against import against, against_encoder
from benchmarks.measure import SOUNDFOLD, Measurement, configure, generate, measure, show, workflow
from benchmarks.shapes import SHAPES, Steps
from soundfold.features.types import PUBLISHED
from soundfold.io.tables import read_own_table, write_table
from soundfold.io.verdicts import COLUMNS

FILES, SECONDS = (24, 240), 10
SYSTEMS = ("mlp", "gmm", "cnn", "yamnet", "whisper", "birdnet", "auto")
THESIS = "thesis_40_100_13"
CALLS = (sys.executable, "-m", "benchmarks.calls")


def every_feature(folder: Path, scale: int, seed: int) -> Steps:
    """24 and 240 files of 10 s, in an order in which each step does just the work that its name says."""
    project(folder, files := FILES[0] * scale, seed)
    yield "command: --help", [*SOUNDFOLD, "--help"]
    yield "command: check, first sight of the audio", [*SOUNDFOLD, "check", "mlp"]
    yield "workflow: dry run", workflow("results/mlp/metrics.tsv", "-n")
    for system in SYSTEMS:
        yield f"workflow: features for {system}", workflow(f"results/{system}/features.tsv")
        yield f"workflow: train and tune {system}", workflow(f"results/{system}/folds/test/{system}/model")
        yield f"workflow: score and evaluate {system}", workflow(f"results/{system}/metrics.tsv")
        bundle = f"results/{system}/models/{system}"
        yield f"workflow: {system} on all the data", workflow(bundle)
        yield f"command: predict with {system}", [*SOUNDFOLD, "predict", bundle, "new", "--out", system]
    again = [*SOUNDFOLD, "predict", "results/cnn/models/cnn", "new", "--out", "cnn", "--threshold", 0.3]
    yield "command: a threshold, activity, survey.html", again
    yield "workflow: predict with cnn", workflow("results/cnn/detections/cnn")
    yield "workflow: tags with yamnet", workflow("results/tags/metrics.tsv")
    yield "workflow: features for the thesis", workflow(f"results/{THESIS}/features.tsv")
    yield "workflow: the thesis, both protocols", workflow(f"results/{THESIS}/thesis_table.tsv")
    yield "workflow: import and evaluate score tables", workflow("results/tables/metrics.tsv")
    yield "workflow: nothing to do", workflow("results/mlp/metrics.tsv")
    threshold = "tasks={mlp: {settings: {mlp: {decision: {threshold: 0.7}}}}}"
    yield "workflow: a threshold changed", workflow("results/mlp/metrics.tsv", "--config", threshold)
    yield "workflow: report", workflow("results/cnn/report.html")
    yield "command: review in Raven", [*SOUNDFOLD, "review", "cnn", "--out", "review"]
    search = [*SOUNDFOLD, "search", "examples", "new", "--out", "hits"]
    yield "command: search", search
    yield "command: a second search", search
    yield "workflow: search", workflow("results/few/search/yamnet")
    yield "command: review.html", [*SOUNDFOLD, "review", "hits", "--count", files // 2]
    answer(folder)
    yield "workflow: train on verdicts, with rounds", workflow("results/few/report.html", "results/few/models/yamnet")
    yield "command: score", [*SOUNDFOLD, "score", "new/events.tsv", "mlp/detections.tsv"]
    yield "command: prune", [*SOUNDFOLD, "prune", "-n"]
    (folder / "config.yaml").rename(folder / "aside.yaml")
    yield "command: init", [*SOUNDFOLD, "init", "data"]
    (folder / "aside.yaml").replace(folder / "config.yaml")


def project(folder: Path, files: int, seed: int) -> None:
    generate(folder, "data", files, SECONDS, 44100, seed, "--score-tables", "tables", "--examples", "examples")
    generate(folder, "new", files, SECONDS, 44100, seed + 1)
    (folder / "hits").mkdir()
    tags = (row[::3] for row in read_own_table(folder / "data/events.tsv"))
    write_table(folder / "tags.tsv", ("file", "label"), tags)
    settings = {
        "mlp": {"model": {"epochs": 20}},
        "cnn": {"model": {"steps": files // 2}},
        "tables": {"model": {"type": "scores", "folder": "tables"}},
    }
    task = {"kind": "events", "data": {"root": "data"}, "settings": settings}
    few = {"root": "new", "ignore": ["*.tsv"], "examples": "examples", "verdicts": "hits"}
    configure(
        folder,
        **{system: task | {"systems": [system]} for system in (*SYSTEMS, THESIS, "tables") if system != "cnn"},
        # Only this one knows the new audio, or the encoders would have embedded it in training.
        cnn=task | {"systems": ["cnn"], "predict": {"root": "new"}},
        tags={"kind": "tags", "data": {"root": "data", "files": "tags.tsv"}, "systems": ["yamnet"]},
        few={"kind": "events", "data": few, "systems": ["yamnet"]},
    )


def answer(folder: Path) -> None:
    """The candidates of the search, from the labels that its task ignores."""
    truth = {row[0]: row for row in read_own_table(folder / "new/events.tsv")}
    rows = []
    for file, onset, offset, label, _ in read_own_table(folder / "hits/candidates.tsv"):
        _, start, stop, true = truth[file]
        is_right = label == true and float(onset) < float(stop) and float(start) < float(offset)
        rows.append((file, onset, offset, label, "yes" if is_right else "no"))
    write_table(folder / "hits/verdicts.tsv", COLUMNS, rows)


def call(name: str, folder: Path) -> Measurement:
    measured = measure([*CALLS, name], folder, one_thread=True)
    return measured._replace(seconds=float(measured.output.rpartition("seconds: ")[2].split()[0]))


def row(name: str, small: Measurement, large: Measurement, *peer: object) -> None:
    times = (f"{each.seconds:.3f}" for each in (small, large))
    show(name, *times, large.seconds / small.seconds, round(large.largest_mb), *peer)


def small_and_large(scratch: Path, only: str) -> None:
    seed = random.randrange(2**31)
    print(f"Seed {seed}. Python calls run on one thread.")
    show("", "small s", "large s", "growth", "large MB", "x peer")
    for title, steps in {"features": every_feature, **SHAPES}.items():
        if only in title:
            print(f"\n{title}: {steps.__doc__}")
            folders = [scratch / title / size for size in ("small", "large")]
            for (name, small), (_, large) in zip(steps(folders[0], 1, seed), steps(folders[1], 10, seed), strict=True):
                row(name, measure(small, folders[0]), measure(large, folders[1]))
            if steps is every_feature:
                python_calls(folders)
            shutil.rmtree(scratch / title)


def python_calls(folders: Sequence[Path]) -> None:
    for name, peer in json.loads(measure(CALLS, folders[0]).output).items():
        small, large = (call(name, folder) for folder in folders)
        at = int(name not in PUBLISHED)  # an encoder's peer is slow, and its speed is the same at any size
        row(
            f"python: {name}",
            small,
            large,
            *([call(peer, folders[at]).seconds / (small, large)[at].seconds, peer] if peer else []),
        )


def absolute(path: str) -> Path:
    return Path(path).resolve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help=f"features, or one of: {', '.join(SHAPES)}")
    parser.add_argument("--event-list", type=absolute, help="real references for the metrics, at both sizes")
    parser.add_argument("--against", type=absolute, help="a script to compare the whole job with")
    parser.add_argument("--data", type=absolute)
    parser.add_argument("--preset", default="task2")
    parser.add_argument("--system", default="mlp")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if bool(options.against) != bool(options.data):
        parser.error("--against and --data go together")
    os.environ["EVENT_LIST"] = str(options.event_list or "")
    with tempfile.TemporaryDirectory() as scratch:
        if options.against and options.system in PUBLISHED:
            against_encoder(Path(scratch), options.against, options.data, options.system, options.runs)
        elif options.against:
            against(Path(scratch), options.against, options.data, options.preset, options.system, options.runs)
        else:
            small_and_large(Path(scratch), options.only)
