"""Running a command, and measuring its time and memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from soundfold.core.machine import ONE_THREAD

CHECKOUT = Path(__file__).parents[1]
SOUNDFOLD = (sys.executable, "-m", "soundfold")
SECONDS_BETWEEN_SAMPLES = 0.25


class Measurement(NamedTuple):
    seconds: float
    largest_mb: float  # the peak of the largest process
    total_mb: float  # the sampled peak of all processes together
    output: str


def measure(command: Sequence[object], folder: Path, *, one_thread: bool = False) -> Measurement:
    threads = ONE_THREAD if one_thread else {}
    environment = os.environ | threads | {"PYTHONPATH": f"{CHECKOUT}{os.pathsep}{CHECKOUT / 'workflow'}"}
    with tempfile.TemporaryFile("w+") as output:
        start = sampled = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=output, env=environment)
        total = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.01)
            if time.perf_counter() - sampled > SECONDS_BETWEEN_SAMPLES:
                sampled = time.perf_counter()
                with suppress(psutil.Error):
                    top = psutil.Process(process.pid)
                    total = max(total, sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))
        seconds, process.returncode = time.perf_counter() - start, ended[1]
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{text[-3000:]}")
    return Measurement(seconds, ended[2].ru_maxrss / 1024, total / 2**20, text)


def generate(folder: Path, *arguments: object) -> None:
    """Those of benchmarks.corpus."""
    folder.mkdir(parents=True, exist_ok=True)
    measure([sys.executable, "-m", "benchmarks.corpus", *arguments], folder)


def configure(folder: Path, **tasks: object) -> None:
    (folder / "config.yaml").write_text(json.dumps({"tasks": tasks}))


def workflow(*targets: str) -> list[str]:
    return [*SOUNDFOLD, "run", *targets]


def show(*cells: object) -> None:
    first, *rest = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(first.ljust(46), *(cell.rjust(11) for cell in rest), flush=True)
