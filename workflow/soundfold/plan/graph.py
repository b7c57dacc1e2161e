"""Jobs, and the results that are copied from what they make."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from soundfold.digests import digest
from soundfold.files import is_whole
from soundfold.layout import stored
from soundfold.plan.rows import Rows

Arguments = dict[str, Any]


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

    @property
    def log(self) -> str:
        return stored(f"logs/{self.rule}", self.digest, ".log")

    @cached_property
    def finished(self) -> bool:
        return all(map(is_whole, self.products))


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
