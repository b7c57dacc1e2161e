"""Inputs that are large in one way: in classes, in files, in one file's length, or in hours that were embedded."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.measure import SOUNDFOLD, configure, generate, measure, workflow

Steps = Iterator[tuple[str, Sequence[object]]]
HEAD = {"kind": "events", "data": {"root": "data"}, "systems": ["yamnet"]}


def many_classes(folder: Path, scale: int, seed: int) -> Steps:
    """30 and 300 classes, in the same audio."""
    generate(folder, "data", 200, 10, 16000, seed, "--classes", 30 * scale, "--every", 1)
    configure(folder, t=HEAD)
    measure(workflow("results/t/features.tsv"), folder)
    yield "train and tune", workflow("results/t/folds/test/yamnet/model")
    yield "evaluate", workflow("results/t/metrics.tsv")
    yield "report", workflow("results/t/report.html")
    yield "predict", [*SOUNDFOLD, "predict", "results/t/folds/test/yamnet/model", "data", "--out", "found"]


def short_files(folder: Path, scale: int, seed: int) -> Steps:
    """300 and 3,000 files of 1 s."""
    generate(folder, "data", 300 * scale, 1, 16000, seed, "--examples", "examples")
    configure(folder, t=HEAD)
    yield "a whole run", workflow()
    yield "predict", [*SOUNDFOLD, "predict", "results/t/models/yamnet", "data", "--out", "found"]
    yield "search", [*SOUNDFOLD, "search", "examples", "data", "--out", "hits"]


def one_long_file(folder: Path, scale: int, seed: int) -> Steps:
    """Of 12 minutes and of 2 hours."""
    generate(folder, "data", 12, 10, 44100, seed, "--examples", "examples")
    generate(folder, "long", 1, 720 * scale, 44100, seed + 1)
    configure(folder, t=HEAD | {"systems": ["cnn", "yamnet"], "settings": {"cnn": {"model": {"steps": 100}}}})
    for system in ("cnn", "yamnet"):
        measure(workflow(bundle := f"results/t/folds/test/{system}/model"), folder)
        for cores in (1, 2):
            command = [*SOUNDFOLD, "predict", bundle, "long", "--out", f"{system}{cores}", "--cores", cores]
            yield f"predict with {system} on {cores} core(s)", command
    yield "search", [*SOUNDFOLD, "search", "examples", "long", "--out", "hits"]
    yield "review", [*SOUNDFOLD, "review", "hits", "--count", 20]


def embedded_hours(folder: Path, scale: int, seed: int) -> Steps:
    """20 and 200 hours in files of 10 minutes, with generated embeddings of birdnet's size and hop."""
    generate(folder, "data", 6, 10, 16000, seed, "--examples", "examples")
    measure([sys.executable, "-m", "benchmarks.embeddings", "long", "hits", 120 * scale, seed], folder)
    measure(search := [*SOUNDFOLD, "search", "examples", "long", "--out", "hits", "--encoder", "birdnet"], folder)
    yield "a second search", search
    shutil.rmtree(folder / "hits")


SHAPES: dict[str, Callable[[Path, int, int], Steps]] = {
    each.__name__.replace("_", " "): each for each in (many_classes, short_files, one_long_file, embedded_hours)
}
