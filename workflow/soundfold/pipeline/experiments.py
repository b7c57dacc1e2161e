"""From config files to validated experiments: each a task with the systems that compete on it."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from pydantic import Field

from soundfold.config.base import Settings, explained
from soundfold.config.layers import Layer, section
from soundfold.config.loading import TOP_KEYS, check_combination, read_config, task_layers
from soundfold.config.task import Dataset, Task
from soundfold.core.errors import Findings, InputError, some, unknown
from soundfold.core.kinds import KINDS
from soundfold.core.recordings import Catalogue
from soundfold.data.catalogue import load_catalogue
from soundfold.data.resolution import resolution
from soundfold.features.encoders import Encoder
from soundfold.features.encoders.files import located
from soundfold.models.systems import Ensemble, System, choose_systems


class Experiment(Task):
    """A task with its systems, their grids expanded."""

    systems: dict[str, System | Ensemble]
    unlisted: tuple[str, ...] = ()  # members of an ensemble that `systems` does not name
    # Members of one grid share their short jobs, and so one start of TensorFlow.
    families: dict[str, tuple[str, ...]]
    # For a system with repeats: its own name, then those of its copies with other seeds.
    repeats: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @property
    def trained(self) -> list[str]:
        """The systems and ensembles that are trained here, unlike those that come as score tables."""
        return [name for name, own in self.systems.items() if isinstance(own, Ensemble) or own.model.is_trained]

    @property
    def learning(self) -> dict[str, System]:
        """Those of them that have features and a model of their own."""
        return {name: own for name, own in self.systems.items() if isinstance(own, System) and own.model.is_trained}

    def with_encoders(self, folder: Path | None, *, fetch: bool) -> Experiment:
        """With the model file of each encoder looked up, once for all the systems that have it."""
        locate = cache(partial(located, folder=folder, fetch=fetch))
        found = {
            name: system.model_copy(update={"features": locate(system.features)})
            for name, system in self.learning.items()
            if isinstance(system.features, Encoder)
        }
        return self.model_copy(update={"systems": self.systems | found})

    def members(self, name: str) -> tuple[str, ...]:
        """Those of an ensemble. Any other system is its own only member."""
        return own.members if isinstance(own := self.systems[name], Ensemble) else (name,)


class Config(Settings):
    tasks: dict[str, Experiment]
    downloads: Path = Path("downloads")
    feature_store: Path | None = None
    encoders: Path | None = None
    gpu: bool = False


def load_config(files: Sequence[Path], overrides: Layer | None = None, *, fallback: Path | None = None) -> Config:
    """From `files`, by default ./config.yaml, then `overrides`. `fallback` counts only if no file has tasks."""
    return parse_config(read_config(files, overrides, fallback=fallback))


def parse_config(layer: Layer) -> Config:
    """Raises one InputError with every problem."""
    findings = Findings()
    findings.problems += [f"config: {unknown('key', key, TOP_KEYS)}" for key in layer if key not in TOP_KEYS]
    given, tasks, dataset = section(layer, "tasks", ""), {}, layer.get("dataset") or "demo"
    if dataset not in get_args(Dataset):
        raise InputError(*findings.problems, f"dataset: {unknown('dataset', str(dataset), get_args(Dataset))}")
    for name in given:
        with findings.collecting():
            own = section(given, name, "tasks.")
            tasks[name] = parse_task(name, own, dataset=dataset, tut_root=layer.get("tut_root"))
    findings.raise_problems()
    if not tasks:
        raise InputError("config: no tasks. Add one under 'tasks:', or let 'soundfold init FOLDER' write it.")
    with explained(""):
        return Config(
            tasks=tasks,
            **{key: layer[key] for key in ("downloads", "feature_store", "encoders", "gpu") if layer.get(key)},
        )


def parse_task(name: str, given: Layer, *, dataset: str = "demo", tut_root: str | None = None) -> Experiment:
    """From what a config says under `tasks.<name>`."""
    place, findings = f"tasks.{name}", Findings()
    task, wanted, shipped, own = task_layers(name, given, dataset=dataset, tut_root=tut_root)
    systems: Layer = {"systems": {}, "families": {}}
    with findings.collecting():
        systems = choose_systems(wanted, shipped, own, kind=KINDS[task["kind"]], place=place)
    with findings.collecting(), explained(place):
        experiment = Experiment.model_validate(task | systems)
    findings.raise_problems()
    check_combination(experiment, place)
    return experiment


def checked_catalogue(task: Experiment, **how: Any) -> Catalogue:
    """`load_catalogue`, with a notice for systems that cannot find events as short as the task's."""
    catalogue = load_catalogue(
        task, with_unlabelled=any(own.model.hears_unlabelled for own in task.learning.values()), **how
    )
    if task.kind.timed and any(each.timed_events for each in catalogue.recordings):
        shortest = resolution(catalogue.recordings).shortest
        untuned = {name: system.decision for name, system in task.systems.items() if not system.tune}
        if blunt := [name for name, rule in untuned.items() if rule.median_seconds > 2 * shortest]:
            catalogue.notices.append(
                f"The median filter of {some(blunt)} erases events of about {shortest:.2g} s. "
                "Use a kind in place of the preset, or let 'soundfold init' choose settings."
            )
    return catalogue
