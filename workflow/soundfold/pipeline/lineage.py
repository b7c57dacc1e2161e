"""What each job made and needed, kept on disk so that it is known after the config has moved on."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundfold.core.files import read_json, write_text
from soundfold.core.layout import stored, usage_file
from soundfold.pipeline.stage import Job


def paths_of(job: Job) -> list[str]:
    """What a job leaves in the store that a later run has a use for."""
    return [*job.outputs, usage_file(job.digest), _file(job.digest)]


def write_lineage(job: Job) -> None:
    """Note a job's products and needs, so that `prune` can tell what a result came from."""
    needs = sorted({need.digest for needs in job.needs.values() for need in needs})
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
