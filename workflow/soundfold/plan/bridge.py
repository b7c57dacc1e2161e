"""What the rules ask the plan. Digests decide what runs; file times only pass that on to Snakemake.

A job's declared output is a receipt, which exists exactly when all the job's products do. Every
receipt has the same old mtime, so that none ever looks newer than another. A result with a fixed
name is copied again when its record shows that it came from another source.
"""

import json
import math
import os
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from soundfold.config.layers import Layer
from soundfold.config.loading import load_config
from soundfold.errors import InputError
from soundfold.files import write_text
from soundfold.garbage import uncollected
from soundfold.layout import RESULTS, STORE, stored
from soundfold.machine import usable_cores
from soundfold.plan.graph import Job, with_all_needs
from soundfold.plan.lineage import write_lineage
from soundfold.plan.memo import remembered
from soundfold.plan.names import default_results
from soundfold.plan.project import Project
from soundfold.progress import show_on_console
from soundfold.publishing import Published, all_published

OLD = (1, 1)
NOW = f"{STORE}/now"
EVERY_RULE = "*"


class Bridge:
    def __init__(
        self,
        files: Sequence[Path],
        overrides: Layer,
        *,
        shipped: Path,
        cores: int,
        forced: Collection[str],
        executing: bool,
    ) -> None:
        """`forced` names the rules to run again. A dry run is not `executing`."""
        self.files, self.overrides, self.shipped = files, overrides, shipped
        self.cores, self.forced, self.executing = cores, forced, executing
        self.asked: dict[tuple[str, str], None] = {}
        self._prepared: set[str] = set()
        self._noted: set[str] = set()

    @cached_property
    def project(self) -> Project:
        show_on_console()
        config = load_config(self.files, self.overrides, fallback=self.shipped)
        return Project(config, cores=min(self.cores, usable_cores()), executing=self.executing)

    def default_targets(self) -> list[str]:
        with _planning():
            return [
                f"{RESULTS}/{name}/{result}"
                for name, task in self.project.config.tasks.items()
                for result in default_results(task)
            ]

    def result_inputs(self, task: str, name: str) -> list[str]:
        with _planning():
            result, published = self.project.result(task, name), Published(task, name)
            self.asked[task, name] = None
            for job in result.jobs:
                self._prepare(job)
            current = all(job.finished for job in result.jobs) and published.is_copy_of(result.source)
            if self.executing and current:
                published.cancel_order()
            elif self.executing:
                self._note_lineage(result.jobs)
                published.order(result.source, list(dict.fromkeys(job.digest for job in result.jobs)))
            return [*dict.fromkeys(job.receipt for job in result.jobs), *([] if current else [self._now])]

    def companions(self, task: str, name: str) -> list[str]:
        return [f"{RESULTS}/{task}/{other}" for other in self.project.result(task, name).companions]

    @property
    def planned(self) -> bool:
        return bool(self.asked)

    def renewed(self) -> list[str]:
        """The results that were asked for and are now up to date. With --until, that need not be all."""
        results = ((Published(task, name), self.project.source_of(task, name)) for task, name in self.asked)
        return [str(each.path) for each, source in results if each.record["source"] == source]

    def outdated(self) -> list[str]:
        """The results on disk that the config no longer leads to, apart from tasks that this run did not plan."""
        unplanned = self.project.config.tasks.keys() - {task for task, _ in self.asked}
        with _planning():
            return [
                str(each.path)
                for each in all_published()
                if each.task not in unplanned
                and each.path.exists()
                and each.record["source"] != self.project.source_of(each.task, each.name)
            ]

    def spec(self, digest: str) -> str:
        return stored("jobs", digest, ".json")

    @remembered
    def job(self, digest: str) -> dict[str, Any]:
        """From the job's own small file, which is all that a cluster node reads of the plan."""
        with open(self.spec(digest), "rb") as file:
            head: dict[str, Any] = json.loads(file.readline())
        return head

    @cached_property
    def _now(self) -> str:
        """An input that is newer than any result."""
        write_text(Path(NOW), str(time.time_ns()))
        return NOW

    def _note_lineage(self, jobs: Sequence[Job]) -> None:
        for job in with_all_needs(jobs):
            if job.digest not in self._noted:
                self._noted.add(job.digest)
                write_lineage(job)

    def _prepare(self, job: Job) -> None:
        if job.digest in self._prepared:
            return
        self._prepared.add(job.digest)
        forced = self.forced
        # Snakemake reruns whatever follows a job that runs, so a finished job must not follow an unfinished one.
        needs = [need for need in dict.fromkeys(job.needs) if forced or need.finished or not job.finished]
        for need in needs:
            self._prepare(need)
        receipt = Path(job.receipt)
        if job.finished:
            if not receipt.exists():
                write_text(receipt, "{}")
            os.utime(receipt, OLD)
        else:
            receipt.unlink(missing_ok=True)
        head = {
            "title": job.title,
            "inputs": list(dict.fromkeys(need.receipt for need in needs)),
            "mem_mb": 100 * math.ceil((job.mem_mb + job.rows.megabytes) / 100),
            "minutes": 10 + math.ceil(job.seconds / 60),
            "redo": bool(forced) and (job.finished or job.rule in forced or EVERY_RULE in forced),
        }
        work: dict[str, Any] = {"products": []}
        if forced or not job.finished:
            work = {"rows": job.rows.path, "shared": job.shared, "products": list(job.products.items())}
        lines = (json.dumps(part, default=lambda settings: settings.model_dump(mode="json")) for part in (head, work))
        write_text(Path(self.spec(job.digest)), "\n".join(lines))


@contextmanager
def _planning() -> Iterator[None]:
    """A refusal ends the process, as Snakemake would wrap any exception from an input function in a traceback."""
    try:
        with uncollected():
            yield
    except (InputError, OSError) as error:
        sys.exit(f"soundfold: {error}")
