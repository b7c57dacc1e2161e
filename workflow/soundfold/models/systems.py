"""Systems, and the way from the names that a task lists to validated ones."""

import itertools
from collections.abc import Sequence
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

VALIDATION_FOR_TUNING = 0.1


class System(Settings):
    """Features, a model and a decision rule."""

    features: AnyExtractor = Field(default_factory=LogMel)
    model: AnyLearner
    decision: Decision = Field(default_factory=Decision)
    tune: Tuning | None = None
    per_class: bool = False
    fit_features: bool = False  # whether the rate, hop and window that are not set follow from the training data
    repeats: Annotated[int, Field(ge=1, le=100)] = 1

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        self.model.check_features(self.features)
        return self

    @property
    def target(self) -> Tuning | None:
        """Its tuning, if that aims at a precision or a false-alarm rate."""
        return self.tune if self.tune and self.tune.has_target else None

    def fitted_to(self, recordings: Sequence[Recording]) -> Self:
        """With features that suit its training data."""
        features = self.features
        if band := common_band(recordings):
            features = features.within(band, free_rate=self.fit_features)
        return self.model_copy(update={"features": features.fitted_to(recordings) if self.fit_features else features})


def choose_systems(wanted: Any, shipped: Layer, own: Layer, *, kind: Kind, place: str) -> Layer:
    """A task's `systems`, `families` and `repeats`."""
    wanted = [name.strip() for name in wanted.split(",")] if isinstance(wanted, str) else wanted
    if not isinstance(wanted, list) or not wanted or not all(isinstance(name, str) for name in wanted):
        raise InputError(
            f"{place}.systems: expected a list of names, such as [mlp, gmm]. Change them under 'settings'."
        )
    grids = expanded_grids(shipped, own, place)
    systems: dict[str, System] = {}
    families: dict[str, tuple[str, ...]] = {}
    findings = Findings()
    for name in wanted:
        family = name if name in grids else next((family for family in grids if name in grids[family]), None)
        if family is None:
            valid = dict.fromkeys([*grids, *itertools.chain(*grids.values())])
            findings.problems.append(f"{place}.systems: {unknown('system', name, valid)}")
            continue
        for member in grids[family] if name == family else [name]:
            with findings.collecting():
                if member not in systems:
                    systems[member] = _validated(grids[family][member], kind, f"{place}.settings.{family}")
                    families[family] = (*families.get(family, ()), member)
    findings.raise_problems()
    return _with_repeats(systems, families)


def _with_repeats(systems: dict[str, System], families: dict[str, tuple[str, ...]]) -> Layer:
    """Each further seed is a system in a family of its own, so that seeds train side by side."""
    repeats: dict[str, tuple[str, ...]] = {}
    for family, names in list(families.items()):
        for name in names:
            system = systems[name]
            for more in range(1, system.repeats):
                suffix = f".repeat{more + 1}"
                model = system.model.model_copy(update={"seed": system.model.seed + more})
                systems[name + suffix] = system.model_copy(update={"model": model})
                repeats[name] = (*repeats.get(name, [name]), name + suffix)
                families[family + suffix] = (*families.get(family + suffix, ()), name + suffix)
    return {"systems": systems, "families": families, "repeats": repeats}


def _with_tuning(layer: Layer, kind: Kind, place: str) -> Layer:
    """`tune` may be true or false. Tuning is on unless it is switched off, and needs validation data."""
    layer = dict(layer)
    fixed = [key for key in layer.pop(SET_BY_USER, ()) if key in kind.decision_keys and key != "vote"]
    model = section(layer, "model", f"{place}.")
    possible = kind.timed and model.get("type") != "scores"
    tune = layer.pop("tune", possible)
    if not isinstance(tune, dict):
        with explained(f"{place}.tune"):
            tune = {} if TypeAdapter(bool).validate_python(tune or False) else None
    if tune and (not kind.detects_events or not possible or "threshold" in fixed or "peak" in fixed):
        needs = "events, a model that is trained here, and no fixed threshold or peak"
        raise InputError(f"{place}.tune: a target needs {needs}.")
    if tune is None or not possible:
        return layer
    if str(model.get("validation", 0)) in ("0", "0.0"):
        layer["model"] = model | {"validation": VALIDATION_FOR_TUNING}
    return layer | {"tune": {"fixed": sorted(fixed)} | tune}


def _validated(layer: Layer, kind: Kind, place: str) -> System:
    layer = _with_tuning(layer, kind, place)
    with explained(place):
        system = System.model_validate(layer)
    if not system.model.is_trained and (system.per_class or system.repeats > 1):
        raise InputError(f"{place}: score tables are not trained here, so per_class and repeats do not apply.")
    if idle := [key for key in system.decision.model_fields_set if key not in kind.decision_keys]:
        used = ", ".join(kind.decision_keys)
        raise InputError(f"{place}.decision: '{idle[0]}' has no effect on {kind.name}, which are decided by: {used}.")
    if system.per_class and kind.exclusive:
        raise InputError(f"{place}.per_class: only events can have a model for each class; {kind.name} compete.")
    return system
