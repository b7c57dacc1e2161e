"""Jobs, and the results that are copied from what they make."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from soundfold.data.catalogue import Recording
from soundfold.digests import digest
from soundfold.files import write_text
from soundfold.layout import stored

Arguments = dict[str, Any]


class Rows:
    """A task's recordings in one file, a line each, so that a job parses only its own."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings

    @cached_property
    def path(self) -> str:
        text = "\n".join(map(json.dumps, self.recordings))
        path = stored("jobs", digest(text), ".jsonl")
        if not os.path.exists(path):
            write_text(Path(path), text)
        return path


@dataclass(eq=False)
class Job:
    """Calls its rule's stage function for each product. A product's path is a digest of all that shapes it."""

    rule: str
    title: str
    products: dict[str, Arguments]
    rows: Rows
    shared: Arguments = field(default_factory=dict)
    needs: Iterable["Job"] = ()
    mem_mb: float = 300
    seconds: float = 0  # a generous guess, for clusters

    @cached_property
    def digest(self) -> str:
        return digest(self.rule, sorted(self.products))

    @property
    def receipt(self) -> str:
        return stored(f"receipts/{self.rule}", self.digest)

    @cached_property
    def finished(self) -> bool:
        return all(map(os.path.exists, self.products))


def with_all_needs(jobs: Iterable[Job]) -> list[Job]:
    seen: dict[Job, None] = {}
    waiting = list(jobs)
    while waiting:
        if (job := waiting.pop()) not in seen:
            seen[job] = None
            waiting += job.needs
    return list(seen)


class Made(NamedTuple):
    """A product, and the job that makes it."""

    path: str
    job: Job


class Result(NamedTuple):
    """What a fixed name under results/<task>/ is a copy of."""

    source: str
    jobs: Sequence[Job] = ()
    companions: Sequence[str] = ()  # other results that are kept in step with it


Results = dict[str, Callable[[], Result]]
