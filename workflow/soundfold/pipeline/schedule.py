"""The plan as the rules need it: paths for Snakemake to resolve, and a spec for each job.

Digests decide what runs. A job with missing outputs is named by a receipt that does not exist yet, and a finished
job is left out. So planning never changes or removes a file that a run in progress relies on.
"""

import enum
import fcntl
import itertools
import json
import math
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO

from soundfold.core.digests import digest
from soundfold.core.errors import InputError
from soundfold.core.files import is_whole, write_text
from soundfold.core.layout import RECEIPTS, RESULTS, memory, stored
from soundfold.pipeline.console import outdated_results
from soundfold.pipeline.history import explain, remember
from soundfold.pipeline.lineage import write_lineage
from soundfold.pipeline.project import Project, Result, default_results
from soundfold.pipeline.publishing import Published, all_published
from soundfold.pipeline.stage import Job, with_all_needs
from soundfold.pipeline.worker import spec_of

OLD = (1, 1)
DONE = ".done"  # ends the receipt that stands for a finished job
CLUSTER_TIME_FACTOR = 5  # estimates are for a laptop's core, and a job that overruns its request is killed


class Mode(enum.Enum):
    RUN = enum.auto()
    DRY_RUN = enum.auto()
    LOOK = enum.auto()  # --dag, --summary, --report and the like, which show finished jobs too


class Schedule:
    def __init__(self, project: Project, mode: Mode) -> None:
        self.project, self.mode = project, mode
        self.asked: dict[tuple[str, str], Result] = {}
        self.jobs: dict[str, Job] = {}  # by the last part of their receipt's path
        self._receipts: dict[str, str] = {}
        self._in_lineage: set[str] = set()
        self._locks: dict[str, IO[str]] = {}
        self._fresh_file = Path(stored("outdated", os.urandom(6).hex()))

    def default_targets(self) -> list[str]:
        """What a run with no target makes."""
        tasks = self.project.config.tasks
        return [
            f"{RESULTS}/{name}/{result}"
            for name, task in tasks.items()
            for result in default_results(task, scored=self._is_scored(name))
        ]

    def _is_scored(self, task: str) -> bool:
        """Only hand-picked stretches can leave nothing to hold out."""
        data = self.project.config.tasks[task].data
        if data.dataset or data.mixtures:
            return True
        self.claim(task)
        return bool(self.project.catalogue(task).folds)

    def claim(self, task: str) -> None:
        """Before a real run plans a task, as that notes its folds and forcing. The lock ends with the process."""
        if self.mode is Mode.RUN and task in self.project.config.tasks and task not in self._locks:
            memory(task).mkdir(parents=True, exist_ok=True)
            self._locks[task] = lock = open(memory(task) / "lock", "w")  # noqa: SIM115
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another run has locked the task {task} here. Let it end first.") from None
            except OSError:
                pass  # a file system without locks; Snakemake's own still keeps two runs from one output

    def result_inputs(self, task: str, name: str) -> list[str]:
        """The receipts of the jobs behind a result. One that is out of date also gets an input newer than itself."""
        result, published = self.project.result(task, name), Published(task, name)
        self.asked[task, name] = result
        current = all(job.finished for job in result.jobs) and published.is_copy_of(result.source)
        if self.mode is Mode.RUN and current:
            published.cancel_order()
        elif self.mode is Mode.RUN:
            for job in (job for job in with_all_needs(result.jobs) if job.digest not in self._in_lineage):
                self._in_lineage.add(job.digest)
                self.project.keep_forced(job.task, job.rule)
                write_lineage(job)
            published.order(result.source, list(dict.fromkeys(job.digest for job in result.jobs)))
        if not current:
            write_text(self._fresh_file, "")
        return [*self.receipts(result.jobs), *([] if current else [str(self._fresh_file)])]

    def job_inputs(self, key: str, field: str) -> list[str]:
        """The receipts of the jobs behind one field of a job."""
        job = self.jobs[key]
        # Snakemake reruns whatever follows a job that runs, so a finished job must not follow an unfinished one.
        return self.receipts([need for need in job.needs.get(field, ()) if need.finished or not job.finished])

    def receipts(self, jobs: Iterable[Job]) -> list[str]:
        """Of those among `jobs` that Snakemake is to know of. Tasks that need the same job share it."""
        shown = {job.digest: job for job in jobs if self.mode is Mode.LOOK or not job.finished}
        for job_digest in shown.keys() - self._receipts.keys():
            self._receipts[job_digest] = self._receipt(shown[job_digest])
        return [self._receipts[job_digest] for job_digest in shown]

    def end(self, pending: Collection[Job]) -> str:
        """Tidy up, and give the last words. `pending` has the jobs that Snakemake meant to run."""
        self._fresh_file.unlink(missing_ok=True)
        if self.mode is Mode.DRY_RUN and pending:
            return explain(dict.fromkeys(pending), self.project.cores)
        if self.mode is not Mode.RUN:
            return ""
        undone = {job.digest for job in self.jobs.values() if not all(map(is_whole, job.outputs))}
        planned = with_all_needs(job for result in self.asked.values() for job in result.jobs)
        remember(job for job in planned if job.digest not in undone)
        return outdated_results(self._outdated())

    def is_current(self) -> bool:
        """Whether results were asked for, and all are up to date."""
        return 0 < len(self.asked) == len(self.renewed())

    def renewed(self) -> list[str]:
        """The results that were asked for and are now up to date. With --until, that need not be all."""
        results = ((Published(*key), result.source) for key, result in self.asked.items())
        return [str(each.path) for each, source in results if each.record["source"] == source]

    def _outdated(self) -> list[str]:
        """The results on disk that the config no longer leads to, apart from tasks that this run did not plan."""
        project = self.project.afterwards()
        unplanned = project.config.tasks.keys() - {task for task, _ in self.asked}
        on_disk = (each for each in all_published() if each.task not in unplanned and each.path.exists())
        return [str(each.path) for each in on_disk if each.record["source"] != project.source_of(each.task, each.name)]

    def _receipt(self, job: Job) -> str:
        head = {
            "title": job.title,
            "mem_mb": 100 * math.ceil(job.cost.mem_mb / 100),
            "minutes": 10 + math.ceil(CLUSTER_TIME_FACTOR * job.cost.seconds / 60),
            "gpu": self.project.config.gpu,
            "libraries": job.first.libraries(),
        }
        spec = f"{json.dumps(head)}\n{'' if job.finished else spec_of(job)}\n"
        folder = "/".join([RECEIPTS, job.rule, job.task, _plain(job.system or "all"), _plain(job.split or "all")])
        # All of it once more, as --dag shows only the wildcards that differ from those of a job's inputs.
        words = map(_plain, filter(None, [job.rule, job.task, job.system, job.split, job.part]))
        name = ".".join([*words, digest(job.digest, spec)[:12]])
        if job.finished:
            key = name + DONE
            write_text(Path(folder, key), "")
            os.utime(f"{folder}/{key}", OLD)  # so that none looks newer than what follows it
        else:
            # A receipt can outlive its outputs. Rather than remove it, take the next name.
            keys = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
            key = next(each for each in keys if not os.path.exists(f"{folder}/{each}"))
        write_text(Path(spec_file(key)), spec)
        self.jobs[key] = job
        return f"{folder}/{key}"


def spec_file(key: str) -> str:
    """A job's own small file, which is all that a cluster node reads of the plan. It never changes once written."""
    return stored("specs", key, ".jsonl")


def _plain(text: str) -> str:
    return re.sub(r"[^\w.+]+", "-", text, flags=re.ASCII).lstrip(".")[:40] or "-"
