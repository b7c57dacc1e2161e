"""Running one job: reading its spec, making its missing outputs, and leaving a receipt."""

import gc
import json
import logging
import os
import re
import signal
import sys
import time
import traceback
from pathlib import Path

from pydantic import TypeAdapter

from soundfold.core.errors import Findings, InputError
from soundfold.core.files import is_whole, write_text
from soundfold.core.layout import usage_file
from soundfold.core.machine import gc_paused, reuse_freed_memory, usable_cores
from soundfold.core.progress import CALM, log, progress, progress_log
from soundfold.core.threads import on_threads
from soundfold.pipeline.rows import Selection
from soundfold.pipeline.stage import Job, as_json, found_in
from soundfold.pipeline.stages import STAGES

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
OBJECTS_BETWEEN_COLLECTIONS = 500_000  # at the usual 700, a fifth of a library's import goes on collecting nothing


def spec_of(job: Job) -> str:
    """All that `make_outputs` needs, as one line of JSON."""
    stages = [(stage.path, stage.arguments()) for stage in job.stages.values()]
    for selection in found_in([list(stage.arguments().values()) for stage in job.stages.values()], Selection):
        selection.rows.write()
    return json.dumps(
        {"rule": job.rule, "digest": job.digest, "threads": job.threads, "stages": stages}, default=as_json
    )


def make_outputs(spec: str) -> None:
    """Make those that are missing. The stages take turns, so that work on one file is done in a row."""
    start, work = time.monotonic(), json.loads(spec)
    with gc_paused():
        adapter = TypeAdapter(STAGES[work["rule"]])
        each_stage = [adapter.validate_python(fields).steps(path) for path, fields in work["stages"]]
    steps = [step for turn in zip(*each_stage, strict=True) for step in turn]
    missing = {output: write for output, write in steps if not is_whole(output)}
    findings = Findings()
    with on_threads(min(work["threads"], usable_cores())):
        for write in progress(missing.values(), len(missing), "done"):
            with findings.collecting():
                write()
    findings.raise_problems()
    print(f"made {len(missing)}, kept {len(steps) - len(missing)}")
    usage = {"seconds": round(time.monotonic() - start, 2), "peak_mb": _peak_mb()}
    write_text(Path(usage_file(work["digest"])), json.dumps(usage))


def main(spec_file: str, receipt: str, log_file: str) -> None:
    """The whole life of a job that has a process of its own."""
    tune_memory()
    os._exit(run_job(spec_file, receipt, log_file))  # TensorFlow takes a second to unwind


def tune_memory() -> None:
    """For a process that streams arrays and imports large libraries."""
    reuse_freed_memory()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def run_job(spec_file: str, receipt: str, log_file: str) -> int:
    """Run a job, and give its exit status. Libraries talk to the log; only our own lines reach the console."""
    head, spec = Path(spec_file).read_text(encoding="utf-8").splitlines()
    _divert_output(log_file, json.loads(head)["title"])
    for each in STOP_SIGNALS:
        signal.signal(each, _interrupt)
    status = 1
    try:
        make_outputs(spec)
        write_text(Path(receipt), "")
        status = 0
    except KeyboardInterrupt:
        log.error("interrupted")
    except InputError as error:
        log.error(str(error))
    except Exception as error:
        # The console first, as a full disk has no room for the log.
        log.error(f"{type(error).__name__}: {error}\nFinished work is kept. Details: {log_file}")
        traceback.print_exc()
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    sys.stdout.flush()
    return status


def _interrupt(*_: object) -> None:
    """Only once, so that temporary files get removed."""
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def _divert_output(log_file: str, title: str) -> None:
    console = os.fdopen(os.dup(2), "w", errors="backslashreplace")
    with open(log_file, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for stream in (console, sys.stderr):
        handler = logging.StreamHandler(stream)
        handler.setFormatter(logging.Formatter("%(title)s: %(message)s", defaults={"title": title}))
        if stream is console and CALM in os.environ:
            handler.addFilter(lambda record: record.name != progress_log.name)
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def _peak_mb() -> int | None:
    """Linux only. getrusage would report Snakemake's own peak, which a child inherits."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return round(int(peak[1]) / 1024) if peak else None
