"""The whole job, from audio to metrics.tsv, in turns with a script that takes SYSTEM FOLDER [EPOCHS]."""

import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.measure import Measurement, configure, measure, show, workflow

PAPER_EPOCHS = 112


def against(scratch: Path, script: Path, data: Path, preset: str, system: str, runs: int) -> None:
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
    show(f"{system} on {data.name}, median of {runs}", "seconds", "largest MB")
    medians = [statistics.median(each.seconds for each in side) for side in (ours, theirs)]
    for name, side, median in zip(("soundfold", script.name), (ours, theirs), medians, strict=True):
        every = ", ".join(f"{each.seconds:.1f}" for each in side)
        show(name, median, round(max(each.largest_mb for each in side)), f"  each: {every}")
    show("times as fast", medians[1] / medians[0])
