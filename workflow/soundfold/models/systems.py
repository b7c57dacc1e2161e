"""Systems, and the way from the names that a task lists to validated ones."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, model_validator

from soundfold.config.base import Settings, explained
from soundfold.config.decision import Decision, Tuning
from soundfold.config.grids import SET_BY_USER, expanded_grids
from soundfold.config.layers import Layer, section
from soundfold.core.errors import Findings, InputError, unknown
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Recording
from soundfold.data.resolution import common_band
from soundfold.features.mel import LogMel
from soundfold.features.types import AnyExtractor
from soundfold.models.types import AnyLearner

VALIDATION = 0.1  # the share that tuning and weighing get, unless it is set
MOST_MEMBERS = 12
UNTUNED = ("vote", "window_seconds")


class Deciding(Settings):
    """What a system and an ensemble have in common: the way from their scores to detections."""

    decision: Decision = Field(default_factory=Decision)
    tune: Tuning | None = None
    repeats: Annotated[int, Field(ge=1, le=100)] = 1

    @property
    def target(self) -> Tuning | None:
        """Its tuning, if that aims at a precision or a false-alarm rate."""
        return self.tune if self.tune and self.tune.has_target else None


class System(Deciding):
    """Features, a model and a decision rule."""

    features: AnyExtractor = Field(default_factory=LogMel)
    model: AnyLearner
    per_class: bool = False
    fit_features: bool = False  # whether the rate, hop and window that are not set follow from the training data

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        self.model.check_features(self.features)
        return self

    def with_model(self, **changes: object) -> Self:
        """With some settings of its model changed."""
        return self.model_copy(update={"model": self.model.model_copy(update=changes)})

    def fitted_to(self, recordings: Sequence[Recording]) -> Self:
        """With features that suit its training data."""
        features = self.features
        if band := common_band(recordings):
            features = features.within(band, free_rate=self.fit_features)
        return self.model_copy(update={"features": features.fitted_to(recordings) if self.fit_features else features})


class Ensemble(Deciding):
    """Other systems of the task, whose scores are mixed with weights that each split chooses."""

    members: Annotated[tuple[str, ...], Field(min_length=1, max_length=MOST_MEMBERS)]


def choose_systems(wanted: Any, shipped: Layer, own: Layer, *, kind: Kind, place: str) -> Layer:
    """A task's `systems`, `families`, `repeats`, and the `unlisted` ones that are there as members alone."""
    wanted = _names(wanted, f"{place}.systems", "[mlp, gmm]. Change them under 'settings'")
    grids = expanded_grids(shipped, own, place)
    systems: dict[str, System | Ensemble] = {}
    families: dict[str, tuple[str, ...]] = {}
    findings = Findings()

    def add(name: str, key: str) -> None:
        family = name if name in grids else next((family for family in grids if name in grids[family]), None)
        if family is None:
            valid = dict.fromkeys([*grids, *itertools.chain(*grids.values())])
            raise InputError(f"{place}.{key}: {unknown('system', name, valid)}")
        for point in grids[family] if name == family else [name]:
            with findings.collecting():
                if point not in systems:
                    systems[point] = _validated(grids[family][point], kind, f"{place}.settings.{family}")
                    families[family] = (*families.get(family, ()), point)

    for name in wanted:
        with findings.collecting():
            add(name, "systems")
    listed = dict(systems)
    ensembles = {name: system for name, system in listed.items() if isinstance(system, Ensemble)}
    for name, ensemble in ensembles.items():
        for member in ensemble.members:
            with findings.collecting():
                add(member, f"settings.{name}.members")
    findings.raise_problems()
    for name, ensemble in ensembles.items():
        systems |= _as_members(ensemble, systems, f"{place}.settings.{name}.members")
    return _with_repeats(systems, families) | {"unlisted": [name for name in systems if name not in listed]}


def _names(given: Any, place: str, example: str) -> list[str]:
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{place}: expected a list of names, such as {example}.")
    return list(dict.fromkeys(names))


def _as_members(ensemble: Ensemble, systems: Mapping[str, System | Ensemble], place: str) -> dict[str, System]:
    """They are weighed on audio that none of them trained on, so they must all set the same aside."""
    members = {}
    for name in ensemble.members:
        member = systems.get(name)
        if not isinstance(member, System) or member.per_class or not member.model.is_trained:
            raise InputError(
                f"{place}: '{name}' cannot be a member. One is a single model that is trained here: no grid, "
                "ensemble or score tables, and with per_class: false."
            )
        members[name] = member
    models = [member.model for member in members.values()]
    if len(seeds := {model.seed for model in models if "seed" in model.model_fields_set}) > 1:
        raise InputError(f"{place}: their seeds differ, and with them their validation data. Give all one model.seed.")
    alike = {"seed": min(seeds, default=0), "validation": max(model.validation for model in models) or VALIDATION}
    return {
        name: member.with_model(**alike).model_copy(update={"repeats": max(member.repeats, ensemble.repeats)})
        for name, member in members.items()
    }


def _with_repeats(systems: Mapping[str, System | Ensemble], families: dict[str, tuple[str, ...]]) -> Layer:
    """Each further seed is a system in a family of its own, so that seeds train side by side."""
    repeats: dict[str, tuple[str, ...]] = {}
    copies: dict[str, System | Ensemble] = {}
    for family, names in list(families.items()):
        for name in names:
            system = systems[name]
            for more in range(1, system.repeats):
                suffix = f".repeat{more + 1}"
                if isinstance(system, Ensemble):
                    members = tuple(member + suffix for member in system.members)
                    copies[name + suffix] = system.model_copy(update={"members": members})
                else:
                    copies[name + suffix] = system.with_model(seed=system.model.seed + more)
                repeats[name] = (*repeats.get(name, [name]), name + suffix)
                families[family + suffix] = (*families.get(family + suffix, ()), name + suffix)
    return {"systems": {**systems, **copies}, "families": families, "repeats": repeats}


def _with_tuning(layer: Layer, kind: Kind, place: str) -> Layer:
    """`tune` may be true or false. Tuning is on unless it is switched off, and needs validation data."""
    layer = dict(layer)
    fixed = [key for key in layer.pop(SET_BY_USER, ()) if key in kind.decision_keys and key not in UNTUNED]
    model = section(layer, "model", f"{place}.")
    possible = not kind.has_one_label and model.get("type") != "scores"
    tune = layer.pop("tune", possible)
    if not isinstance(tune, dict):
        with explained(f"{place}.tune"):
            tune = {} if TypeAdapter(bool).validate_python(tune or False) else None
    suits = kind.detects_events or (kind.has_tags and "false_alarms_per_hour" not in (tune or ()))
    if tune and (not suits or not possible or "threshold" in fixed or "peak" in fixed):
        needs = "events (or for a precision, tags), a model that is trained here, and no fixed threshold or peak"
        raise InputError(f"{place}.tune: a target needs {needs}.")
    if tune is None or not possible:
        return layer
    if "members" not in layer and str(model.get("validation", 0)) in ("0", "0.0"):
        layer["model"] = model | {"validation": VALIDATION}
    return layer | {"tune": {"fixed": sorted(fixed)} | tune}


def _validated(layer: Layer, kind: Kind, place: str) -> System | Ensemble:
    layer = _with_tuning(layer, kind, place)
    if "members" in layer:
        if single := [key for key in layer if key in ("features", "model")]:
            raise InputError(f"{place}.{single[0]}: an ensemble has none of its own. Set it for a member, such as cnn.")
        layer["members"] = _names(layer["members"], f"{place}.members", "[cnn, birdnet]")
    with explained(place):
        system = Ensemble.model_validate(layer) if "members" in layer else System.model_validate(layer)
    if idle := [key for key in system.decision.model_fields_set if key not in kind.decision_keys]:
        used = ", ".join(kind.decision_keys)
        raise InputError(f"{place}.decision: '{idle[0]}' has no effect on {kind.name}, which are decided by: {used}.")
    if isinstance(system, Ensemble):
        return system
    if not system.model.is_trained and (system.per_class or system.repeats > 1):
        raise InputError(f"{place}: score tables are not trained here, so per_class and repeats do not apply.")
    if system.per_class and kind.exclusive:
        raise InputError(
            f"{place}.per_class: only events and tags can have a model for each class; {kind.name} compete."
        )
    return system
