"""What each job made and needed, kept on disk so that it is known after the config has moved on."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundfold.files import write_text
from soundfold.layout import stored
from soundfold.ownership import read_json
from soundfold.plan.graph import Job


def paths_of(job: Job) -> list[str]:
    """All that a job leaves in the store."""
    return [*job.products, job.receipt, job.log, _file(job.digest)]


def write_lineage(job: Job) -> None:
    needs = sorted({need.digest for need in job.needs})
    write_text(Path(_file(job.digest)), json.dumps({"paths": paths_of(job), "needs": needs}))


def paths_behind(digests: Iterable[str]) -> Iterator[str]:
    """Of the jobs with these digests, and of all the jobs that they needed."""
    waiting, seen = list(digests), set()
    while waiting:
        if (digest := waiting.pop()) not in seen:
            seen.add(digest)
            lineage = read_json(Path(_file(digest)), {"paths": [], "needs": []})
            waiting += lineage["needs"]
            yield from lineage["paths"]


def _file(digest: str) -> str:
    return stored("lineage", digest, ".json")
