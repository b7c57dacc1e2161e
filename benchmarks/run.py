"""Time and memory of each feature through each interface, on a small input and on one ten times as large.

python -m benchmarks.run [--only TEXT]
python -m benchmarks.run --against SCRIPT --data FOLDER --preset task2 --system mlp
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import SOUNDFOLD, Measurement, measure, show, workflow

FILES, SECONDS = (24, 240), 10
SYSTEMS = ("mlp", "gmm", "cnn")
PAPER_EPOCHS = 112
# Each call, and the peer that does the same work.
CALLS = {
    "log-mel": "librosa",
    "MFCC": None,
    "thesis MFCC": None,
    "mlp epochs": "Keras fit",
    "gmm fit": "scikit-learn",
    "metrics": "sed_eval",
    "bootstrap": None,
    "PSDS": None,
    **{f"{verb} {form}": None for form in ("raven", "audacity", "textgrid") for verb in ("export", "import")},
    **{f"predict {system}": None for system in SYSTEMS},
}


def commands() -> Iterator[tuple[str, Sequence[object]]]:
    """In an order in which each does just the work that its name says."""
    yield "command: --help", [*SOUNDFOLD, "--help"]
    yield "command: check, first sight of the audio", [*SOUNDFOLD, "check", "mlp"]
    yield "workflow: dry run", workflow("results/mlp/metrics.tsv", "-n")
    for system in SYSTEMS:
        yield f"workflow: features for {system}", workflow(f"results/{system}/features.tsv")
        yield f"workflow: train and tune {system}", workflow(f"results/{system}/folds/test/{system}/model")
        yield f"workflow: score and evaluate {system}", workflow(f"results/{system}/metrics.tsv")
        yield f"workflow: {system} on all the data", workflow(f"results/{system}/models/{system}")
        yield (
            f"command: predict with {system}",
            [*SOUNDFOLD, "predict", f"results/{system}/models/{system}", "data", "--out", system],
        )
    yield "workflow: nothing to do", workflow("results/mlp/metrics.tsv")
    threshold = "tasks={mlp: {settings: {mlp: {decision: {threshold: 0.7}}}}}"
    yield "workflow: a threshold changed", workflow("results/mlp/metrics.tsv", "--config", threshold)
    yield "workflow: report", workflow("results/cnn/report.html")
    yield "command: score", [*SOUNDFOLD, "score", "data/events.tsv", "mlp/detections.tsv"]
    yield "command: prune", [*SOUNDFOLD, "prune", "-n"]


def project(folder: Path, files: int, seed: int) -> Path:
    folder.mkdir()
    measure([sys.executable, "-m", "benchmarks.corpus", "data", files, SECONDS, 44100, seed], folder)
    settings = {"mlp": {"model": {"epochs": 20}}, "cnn": {"model": {"steps": files // 2}}}
    tasks = {
        system: {"kind": "events", "data": {"root": "data"}, "systems": [system], "settings": settings}
        for system in SYSTEMS
    }
    (folder / "config.yaml").write_text(json.dumps({"tasks": tasks}))
    return folder


def call(name: str, folder: Path) -> Measurement:
    measured = measure([sys.executable, "-m", "benchmarks.calls", name], folder, one_thread=True)
    return measured._replace(seconds=float(measured.output.rpartition("seconds: ")[2].split()[0]))


def every_feature(scratch: Path, only: str) -> None:
    seed = random.randrange(2**31)
    print(
        f"Seed {seed}; {FILES[0]} and {FILES[1]} files of {SECONDS} s. Python calls run on one thread, without imports."
    )
    folders = [project(scratch / str(files), files, seed) for files in FILES]
    show("", "small s", "large s", "growth", "large MB", "x peer")

    def row(name: str, small: Measurement, large: Measurement, *peer: object) -> None:
        show(
            name,
            f"{small.seconds:.3f}",
            f"{large.seconds:.3f}",
            large.seconds / small.seconds,
            round(large.largest_mb),
            *peer,
        )

    for name, command in commands():
        if only in name:
            small, large = (measure(command, folder) for folder in folders)
            row(name, small, large)
    for name, peer in CALLS.items():
        if only in f"python: {name}" and (folders[0] / "results").exists() >= name.startswith("predict"):
            small, large = (call(name, folder) for folder in folders)
            row(
                f"python: {name}",
                small,
                large,
                *([call(peer, folders[1]).seconds / large.seconds, peer] if peer else []),
            )


def against(scratch: Path, script: Path, data: Path, preset: str, system: str, runs: int) -> None:
    """From audio to metrics.tsv, in turns with a script that takes SYSTEM FOLDER [EPOCHS]."""
    task = {
        "preset": preset,
        "data": {"root": str(data)},
        "systems": [system],
        "settings": {"mlp": {"model": {"epochs": PAPER_EPOCHS}}},
    }
    (scratch / "config.yaml").write_text(json.dumps({"tasks": {"t": task}}))
    sides: dict[str, list[Measurement]] = {"soundfold": [], script.name: []}
    for _ in range(runs):
        sides["soundfold"].append(measure(workflow("results/t/metrics.tsv"), scratch))
        table = (scratch / "results/t/metrics.tsv").read_text()
        for folder in ("results", ".snakemake"):
            shutil.rmtree(scratch / folder)
        sides[script.name].append(
            measure([sys.executable, script, system, data, *[PAPER_EPOCHS] * (system == "mlp")], scratch)
        )
    print(table, *sides[script.name][-1].output.splitlines()[-2:], sep="\n")
    show(f"{system} on {data.name}, median of {runs}", "seconds", "largest MB")
    medians = [statistics.median(each.seconds for each in own) for own in sides.values()]
    for (name, own), median in zip(sides.items(), medians, strict=True):
        show(name, median, round(max(each.largest_mb for each in own)))
    show("times as fast", medians[1] / medians[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    parser.add_argument("--against", type=Path, help="a script to compare the whole job with")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--preset", default="task2")
    parser.add_argument("--system", default="mlp")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.against:
            against(
                Path(scratch),
                options.against.resolve(),
                options.data.resolve(),
                options.preset,
                options.system,
                options.runs,
            )
        else:
            every_feature(Path(scratch), options.only)
