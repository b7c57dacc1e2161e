"""Stages, the products that they make, and the jobs that run them."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from soundfold.config.base import Settings
from soundfold.core.digests import digest, plain
from soundfold.core.files import is_whole
from soundfold.core.kinds import Kind
from soundfold.core.layout import stored
from soundfold.core.machine import Cost
from soundfold.core.source import source_digest
from soundfold.features.extractor import Extractor
from soundfold.models.learner import Learner
from soundfold.pipeline.rows import Selection

Step = tuple[str, Callable[[], None]]  # an output, and what writes it


@dataclass(frozen=True, eq=False)
class Product:
    """A file or folder that a stage reads. It enters a digest by its own, so where it lies plays no part."""

    path: str
    digest: str = ""
    jobs: Any = ()  # those that make it, while planning

    def __fspath__(self) -> str:
        return self.path


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage:
    """The arguments of one piece of work. Its digest and what it needs follow from its fields."""

    forced: str = ""  # changes each time that its rule is forced

    rule: ClassVar[str]
    verb: ClassVar[str]  # what a person would call it
    suffix: ClassVar[str] = ""
    unhashed: ClassVar[tuple[str, ...]] = ()

    def run(self, output: Path) -> None:
        """Write the product, whole or not at all."""
        raise NotImplementedError

    def cost(self) -> Cost:
        """While planning: what `run` takes."""
        return Cost(500, 2)

    def libraries(self) -> tuple[str, ...]:
        """Modules that `run` needs, that are slow to import, and that a run's jobs can share."""
        return ()

    def steps(self, path: str) -> list[Step]:
        """Its outputs, each with the call that writes it."""
        return [(path, partial(self.run, Path(path)))]

    def outputs(self) -> list[str]:
        """While planning: the files and folders that it writes."""
        return [self.path]

    def arguments(self) -> dict[str, Any]:
        """Its fields by name."""
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that its product depends on besides code, as plain values."""
        return {name: identity_of(value) for name, value in self.arguments().items() if name not in self.unhashed}

    @cached_property
    def code(self) -> str:
        """A digest of the code that it runs, that of the extractor and the learner among its fields included."""
        types: set[Any] = {type(each) for each in (self, *found_in(self._hashed(), Extractor | Learner))}
        return source_digest(*sorted(types, key=repr), methods=("run", "steps"))

    @cached_property
    def digest(self) -> str:
        """Of its arguments and its code. It names the product."""
        return digest(self.rule, self.identity, self.code)

    @cached_property
    def path(self) -> str:
        """Where its product goes."""
        return stored(self.rule, self.digest, self.suffix)

    def _hashed(self) -> list[Any]:
        return [value for name, value in self.arguments().items() if name not in self.unhashed]


@dataclass(frozen=True, kw_only=True, eq=False)
class BatchStage(Stage):
    """The same work for each of many files. Its product is a folder, and each file names an output in it.

    The files do not enter its digest, so they can be batched in any way.
    """

    unhashed: ClassVar[tuple[str, ...]] = ("files",)


@dataclass(eq=False)
class Job:
    """What one process does: stages of one rule, by the name of the system that each serves."""

    task: str
    system: str
    split: str
    part: str  # the class of a model for one class, or the size of a batch
    stages: dict[str, Stage]
    threads: int = 1  # that it may use, as other cores would be idle

    @property
    def first(self) -> Stage:
        """Any one of its stages."""
        return next(iter(self.stages.values()))

    @property
    def rule(self) -> str:
        """The rule that runs it."""
        return self.first.rule

    @property
    def title(self) -> str:
        """Such as "frogs: train cnn, fold 2"."""
        head = f"{self.task}: {self.first.verb} {self.system}".rstrip()
        return ", ".join(filter(None, [head, self.split, self.part]))

    @cached_property
    def outputs(self) -> list[str]:
        """The files and folders that it writes."""
        return [path for stage in self.stages.values() for path in stage.outputs()]

    @cached_property
    def digest(self) -> str:
        """Equal for jobs with the same outputs."""
        return digest(self.rule, sorted(self.outputs))

    @cached_property
    def finished(self) -> bool:
        """Whether all its outputs were there when this was first asked."""
        return all(map(is_whole, self.outputs))

    @cached_property
    def needs(self) -> dict[str, list[Job]]:
        """The jobs behind its products, by the field that holds those."""
        needs: dict[str, dict[Job, None]] = defaultdict(dict)
        for stage in self.stages.values():
            for name in stage.identity:
                for product in found_in(getattr(stage, name), Product):
                    needs[name].update(dict.fromkeys(product.jobs))
        return {name: list(jobs) for name, jobs in needs.items() if jobs}

    @cached_property
    def cost(self) -> Cost:
        """Its stages run one after another."""
        costs = [stage.cost() for stage in self.stages.values()]
        return Cost(max(cost.mem_mb for cost in costs), sum(cost.seconds for cost in costs))

    def product(self, name: str) -> Product:
        """What the stage `name` makes."""
        return Product(self.stages[name].path, self.stages[name].digest, (self,))


def with_all_needs(jobs: Iterable[Job]) -> list[Job]:
    """`jobs` and all that they need, each after those that it needs."""
    ordered: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in ordered:
            for need in itertools.chain(*job.needs.values()):
                visit(need)
            ordered[job] = None

    for job in jobs:
        visit(job)
    return list(ordered)


def found_in(value: object, wanted: Any) -> Iterator[Any]:
    """The instances of `wanted` within lists, dicts and settings."""
    if isinstance(value, wanted):
        yield value
    elif isinstance(value, dict | BaseModel):
        yield from found_in(list(dict(value).values()), wanted)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from found_in(each, wanted)


def identity_of(value: object) -> object:
    """As plain values, with a digest for each product and each selection of rows."""
    if isinstance(value, Product | Selection):
        return value.digest
    if isinstance(value, Settings):
        return identity_of(value.identity())
    if isinstance(value, dict):
        return {key: identity_of(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(identity_of, value))
    return plain(as_json(value))


def as_json(value: object) -> object:
    """What JSON cannot hold by itself, in a form that pydantic reads back."""
    if isinstance(value, Product | Selection):
        return {name: each for name, each in vars(value).items() if name not in ("jobs", "rows")}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return value.name if isinstance(value, Kind) else str(value) if isinstance(value, Path) else value
