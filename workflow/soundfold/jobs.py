"""Running one planned job: reading its spec, making its missing products, and leaving a receipt."""

import json
import logging
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from soundfold.data.catalogue import Recording
from soundfold.errors import Findings, InputError
from soundfold.files import is_whole, write_text
from soundfold.garbage import uncollected
from soundfold.progress import log, progress

Stage = Callable[..., None]


def perform(stage: Stage, *, spec: str, receipt: str, log_file: str) -> None:
    """The whole life of a job's process. Libraries talk to the log; only our own lines reach the console."""
    start = time.monotonic()
    head, work = map(json.loads, Path(spec).read_bytes().splitlines())
    job = head | work
    _divert_output(log_file, job["title"])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files get removed
    status = 1
    try:
        make_products(stage, job)
        write_text(Path(receipt), json.dumps({"seconds": round(time.monotonic() - start, 2), "peak_mb": _peak_mb()}))
        status = 0
    except KeyboardInterrupt:
        log.error("interrupted")
    except InputError as error:
        log.error(str(error))
    except Exception as error:
        # The console first, as a full disk has no room for the log.
        log.error(f"{type(error).__name__}: {error}\nFinished work is kept. Details: {log_file}")
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(status)  # TensorFlow takes a second to unwind


def make_products(stage: Stage, job: dict[str, Any]) -> None:
    if not job["products"]:  # it had finished, but was killed before Snakemake heard of that
        return
    rows = Path(job["rows"]).read_bytes().splitlines()
    hints = get_type_hints(stage, include_extras=True)

    @cache
    def adapter(name: str) -> TypeAdapter[Any]:
        return TypeAdapter(hints[name])

    def typed(name: str, value: Any) -> Any:
        if name == "recording":
            return Recording.from_json(json.loads(rows[value]))
        if name == "recordings":
            return [typed("recording", row) for row in value]
        return adapter(name).validate_python(value)

    wanted = [(path, own) for path, own in job["products"] if job["redo"] or not is_whole(path)]
    with uncollected():
        shared = {name: typed(name, value) for name, value in job["shared"].items()}
    findings = Findings()
    for path, own in progress(wanted, len(wanted), "done"):
        with findings.collecting():
            stage(Path(path), **shared, **{name: typed(name, value) for name, value in own.items()})
    findings.raise_problems()
    print(f"made {len(wanted)}, kept {len(job['products']) - len(wanted)}")


def _divert_output(log_file: str, title: str) -> None:
    console = os.fdopen(os.dup(2), "w", errors="backslashreplace")
    with open(log_file, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for stream in (console, sys.stderr):
        handler = logging.StreamHandler(stream)
        handler.setFormatter(logging.Formatter("%(title)s: %(message)s", defaults={"title": title}))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def _peak_mb() -> int | None:
    """Linux only. getrusage would report Snakemake's own peak, which a child inherits."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return round(int(peak[1]) / 1024) if peak else None
