"""From the system names that a task lists to validated systems."""

import itertools
from typing import Any

from pydantic import TypeAdapter

from soundfold.config.base import explained
from soundfold.config.grids import SET_BY_USER, expanded_grids
from soundfold.config.layers import Layer, section
from soundfold.config.system import DECISION_KEYS, System
from soundfold.errors import Findings, InputError, unknown

VALIDATION_FOR_TUNING = 0.1


def choose_systems(wanted: Any, shipped: Layer, own: Layer, *, kind: str, place: str) -> Layer:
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


def _with_tuning(layer: Layer, kind: str, place: str) -> Layer:
    """`tune` may be true or false. Tuning is on unless it is switched off, and needs validation data."""
    layer = dict(layer)
    fixed = [key for key in layer.pop(SET_BY_USER, ()) if key in DECISION_KEYS["events"]]
    model = section(layer, "model", f"{place}.")
    possible = kind != "clips" and model.get("type") != "scores"
    tune = layer.pop("tune", possible)
    if not isinstance(tune, dict):
        with explained(f"{place}.tune"):
            tune = {} if TypeAdapter(bool).validate_python(tune or False) else None
    if tune and (kind != "events" or not possible or "threshold" in fixed or "peak" in fixed):
        needs = "events, a model that is trained here, and no fixed threshold or peak"
        raise InputError(f"{place}.tune: a target needs {needs}.")
    if tune is None or not possible:
        return layer
    if str(model.get("validation", 0)) in ("0", "0.0"):
        layer["model"] = model | {"validation": VALIDATION_FOR_TUNING}
    return layer | {"tune": {"fixed": sorted(fixed)} | tune}


def _validated(layer: Layer, kind: str, place: str) -> System:
    layer = _with_tuning(layer, kind, place)
    with explained(place):
        system = System.model_validate(layer)
    if system.model.type == "scores" and (system.per_class or system.repeats > 1):
        raise InputError(f"{place}: score tables are not trained here, so per_class and repeats do not apply.")
    if idle := [key for key in system.decision.model_fields_set if key not in DECISION_KEYS[kind]]:
        used = ", ".join(DECISION_KEYS[kind])
        raise InputError(f"{place}.decision: '{idle[0]}' has no effect on {kind}, which are decided by: {used}.")
    if system.per_class and kind != "events":
        raise InputError(f"{place}.per_class: only events can have a model for each class; {kind} compete.")
    return system
