"""Time and memory of each feature through each interface, on a small input and on one ten times as large.

python -m benchmarks.run [--only TEXT] [--event-list FILE]
python -m benchmarks.run --against SCRIPT --data FOLDER --preset task2 --system mlp
python -m benchmarks.run --against SCRIPT --data FOLDER --system birdnet
"""

import argparse
import json
import os
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.against import against, against_encoder
from benchmarks.measure import SOUNDFOLD, Measurement, configure, measure, show, workflow
from soundfold.features.types import PUBLISHED

FILES, SECONDS = (24, 240), 10
SYSTEMS = ("mlp", "gmm", "cnn", "yamnet", "whisper", "auto")
THESIS = "thesis_40_100_13"
CALLS = (sys.executable, "-m", "benchmarks.calls")


def commands() -> Iterator[tuple[str, Sequence[object]]]:
    """In an order in which each does just the work that its name says."""
    yield "command: --help", [*SOUNDFOLD, "--help"]
    yield "command: init", [*SOUNDFOLD, "init", "../data"]
    yield "command: check, first sight of the audio", [*SOUNDFOLD, "check", "mlp"]
    yield "workflow: dry run", workflow("results/mlp/metrics.tsv", "-n")
    for system in SYSTEMS:
        yield f"workflow: features for {system}", workflow(f"results/{system}/features.tsv")
        yield f"workflow: train and tune {system}", workflow(f"results/{system}/folds/test/{system}/model")
        yield f"workflow: score and evaluate {system}", workflow(f"results/{system}/metrics.tsv")
        bundle = f"results/{system}/models/{system}"
        yield f"workflow: {system} on all the data", workflow(bundle)
        yield f"command: predict with {system}", [*SOUNDFOLD, "predict", bundle, "data", "--out", system]
    yield "workflow: predict with cnn", workflow("results/cnn/detections/cnn")
    yield "workflow: features for the thesis", workflow(f"results/{THESIS}/features.tsv")
    yield "workflow: the thesis, both protocols", workflow(f"results/{THESIS}/thesis_table.tsv")
    yield "workflow: import and evaluate score tables", workflow("results/tables/metrics.tsv")
    yield "workflow: nothing to do", workflow("results/mlp/metrics.tsv")
    threshold = "tasks={mlp: {settings: {mlp: {decision: {threshold: 0.7}}}}}"
    yield "workflow: a threshold changed", workflow("results/mlp/metrics.tsv", "--config", threshold)
    yield "workflow: report", workflow("results/cnn/report.html")
    yield "command: review", [*SOUNDFOLD, "review", "cnn", "--out", "review"]
    yield "command: score", [*SOUNDFOLD, "score", "data/events.tsv", "mlp/detections.tsv"]
    yield "command: prune", [*SOUNDFOLD, "prune", "-n"]


def project(folder: Path, files: int, seed: int) -> Path:
    (folder / "init").mkdir(parents=True)
    generate = [sys.executable, "-m", "benchmarks.corpus", "data", files, SECONDS, 44100, seed]
    measure([*generate, "--score-tables", "tables"], folder)
    settings = {
        "mlp": {"model": {"epochs": 20}},
        "cnn": {"model": {"steps": files // 2}},
        "tables": {"model": {"type": "scores", "folder": "tables"}},
    }
    task = {"kind": "events", "data": {"root": "data"}, "predict": {"root": "data"}, "settings": settings}
    configure(folder, **{system: task | {"systems": [system]} for system in (*SYSTEMS, THESIS, "tables")})
    return folder


def call(name: str, folder: Path) -> Measurement:
    measured = measure([*CALLS, name], folder, one_thread=True)
    return measured._replace(seconds=float(measured.output.rpartition("seconds: ")[2].split()[0]))


def row(name: str, small: Measurement, large: Measurement, *peer: object) -> None:
    times = (f"{each.seconds:.3f}" for each in (small, large))
    show(name, *times, large.seconds / small.seconds, round(large.largest_mb), *peer)


def every_feature(scratch: Path, only: str) -> None:
    seed = random.randrange(2**31)
    print(f"Seed {seed}; {FILES[0]} and {FILES[1]} files of {SECONDS} s. Python calls run on one thread.")
    folders = [project(scratch / str(files), files, seed) for files in FILES]
    show("", "small s", "large s", "growth", "large MB", "x peer")
    for name, command in commands():
        if only in name:
            row(name, *(measure(command, folder / "init" if name.endswith("init") else folder) for folder in folders))
    for name, peer in json.loads(measure(CALLS, scratch).output).items():
        if only in f"python: {name}":
            if name.startswith("predict"):
                for folder in folders:
                    measure(workflow("results/{0}/models/{0}".format(name.split()[-1])), folder)
            small, large = (call(name, folder) for folder in folders)
            row(
                f"python: {name}",
                small,
                large,
                *([call(peer, folders[1]).seconds / large.seconds, peer] if peer else []),
            )


def absolute(path: str) -> Path:
    return Path(path).resolve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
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
            every_feature(Path(scratch), options.only)
