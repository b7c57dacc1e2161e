"""soundfold and a plain script on the same work, in turns."""

import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.measure import SOUNDFOLD, Measurement, configure, generate, measure, show, workflow
from soundfold.core.layout import FEATURES, STORE
from soundfold.features.encoders.files import located
from soundfold.features.types import PUBLISHED

PAPER_EPOCHS = 112


def against(scratch: Path, script: Path, data: Path, preset: str, system: str, runs: int) -> None:
    """From audio to metrics.tsv. The script takes SYSTEM FOLDER [EPOCHS]."""
    # Early stopping starts after epoch 100, and needs 12 more.
    settings = {"mlp": {"model": {"epochs": PAPER_EPOCHS}}}
    configure(scratch, t={"preset": preset, "data": {"root": str(data)}, "systems": [system], "settings": settings})
    ours: list[Measurement] = []
    theirs: list[Measurement] = []
    for _ in range(runs):
        for folder in ("results", ".snakemake"):
            shutil.rmtree(scratch / folder, ignore_errors=True)
        ours.append(measure(workflow("results/t/metrics.tsv"), scratch))
        theirs.append(measure([sys.executable, script, system, data, *[PAPER_EPOCHS] * (system == "mlp")], scratch))
    print((scratch / "results/t/metrics.tsv").read_text(), *theirs[-1].output.splitlines()[-2:], sep="\n")
    _compare(f"{system} on {data.name}", script, ours, theirs)


def against_encoder(scratch: Path, script: Path, data: Path, name: str, runs: int) -> None:
    """Predicting on one core, with a head trained on generated audio. The script takes MODEL FOLDER HOP_SECONDS."""
    encoder = located(PUBLISHED[name], None, fetch=True)
    generate(scratch, "data", 12, 10, encoder.rate, 0)
    configure(scratch, t={"kind": "events", "data": {"root": "data"}, "systems": [name]})
    measure(workflow(bundle := f"results/t/models/{name}"), scratch)
    ours, theirs = [], []
    for run in range(runs):
        shutil.rmtree(scratch / STORE / FEATURES, ignore_errors=True)  # where it keeps the embeddings
        ours.append(measure([*SOUNDFOLD, "predict", bundle, data, "--out", f"found{run}", "--cores", 1], scratch))
        command = [sys.executable, script, encoder.file, data, encoder.clock.hop_seconds]
        theirs.append(measure(command, scratch, one_thread=True))
    _compare(f"{name} on {data.name}", script, ours, theirs)


def _compare(title: str, script: Path, ours: list[Measurement], theirs: list[Measurement]) -> None:
    show(f"{title}, median of {len(ours)}", "seconds", "largest MB")
    medians = [statistics.median(each.seconds for each in side) for side in (ours, theirs)]
    for name, side, median in zip(("soundfold", script.name), (ours, theirs), medians, strict=True):
        every = ", ".join(f"{each.seconds:.1f}" for each in side)
        show(name, median, round(max(each.largest_mb for each in side)), f"  each: {every}")
    show("times as fast", medians[1] / medians[0])
