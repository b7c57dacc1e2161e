"""From the system names that a task lists to full settings, with grids expanded."""

import itertools
import math
import re
from typing import Any

from pydantic import TypeAdapter

from soundfold.config.base import explained
from soundfold.config.layers import Layer, merge, nested, section
from soundfold.config.system import DECISION_KEYS, System
from soundfold.errors import Findings, InputError, unknown

NAME = re.compile(r"[^\W_][\w.+-]{0,99}")
MOST_GRID_POINTS = 1000
EVERY_SYSTEM = "all"
SET_BY_USER = " set by user"
VALIDATION_FOR_TUNING = 0.1


def check_name(what: str, name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(f"The {what} name '{name}' becomes a file name: use letters, digits and _ . + -")


def choose_systems(wanted: Any, shipped: Layer, own: Layer, *, kind: str, place: str) -> Layer:
    """A task's `systems`, `families` and `repeats`."""
    wanted = [name.strip() for name in wanted.split(",")] if isinstance(wanted, str) else wanted
    if not isinstance(wanted, list) or not wanted or not all(isinstance(name, str) for name in wanted):
        raise InputError(
            f"{place}.systems: expected a list of names, such as [mlp, gmm]. Change them under 'settings'."
        )
    grids = _grids(shipped, own, place)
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
    repeats: dict[str, tuple[str, ...]] = {}
    for family, names in list(families.items()):
        for name in names:
            system = systems[name]
            for number in range(2, system.repeats + 1):
                copy, model = (
                    f"{name}.repeat{number}",
                    system.model.model_copy(update={"seed": system.model.seed + number - 1}),
                )
                systems[copy], repeats[name] = (
                    system.model_copy(update={"model": model}),
                    (*repeats.get(name, [name]), copy),
                )
                families[f"{family}.repeat{number}"] = (*families.get(f"{family}.repeat{number}", ()), copy)
    return {"systems": systems, "families": families, "repeats": repeats}


def _grids(shipped: Layer, own: Layer, place: str) -> dict[str, dict[str, Layer]]:
    own = {name: _noting_decisions(section(own, name, f"{place}.settings.")) for name in own}
    common = own.pop(EVERY_SYSTEM, {})
    defined = {name: merge(layer, common, own.get(name, {})) for name, layer in shipped.items()}
    grids = {name: _expand(name, layer, f"{place}.settings.{name}") for name, layer in defined.items()}
    for name, layer in own.items():
        if name in shipped:
            continue
        check_name("system", name)
        members = {member: grid for grid in grids.values() for member in grid}
        bases = {member: grid[member] for member, grid in members.items()} | defined
        layer = dict(layer)
        base = layer.pop("base", None)
        if name in members and base is None:
            members[name][name] = merge(members[name][name], layer)
            continue
        if base is None and "model" in layer and "type" in section(layer, "model", f"{place}.settings.{name}."):
            bases[name], base = merge({"features": {"type": "log_mel"}}, common), name
        if base is None:
            hint = "A new system names the one it starts from, as in 'base: mlp'."
            raise InputError(f"{place}.settings: {unknown('system', name, [EVERY_SYSTEM, *bases])} {hint}")
        if str(base) not in bases:
            raise InputError(f"{place}.settings.{name}.base: {unknown('system', str(base), bases)}")
        defined[name] = merge(bases[base], layer)
        grids[name] = _expand(name, defined[name], f"{place}.settings.{name}")
    return grids


def _expand(name: str, layer: Layer, place: str) -> dict[str, Layer]:
    """One layer for each point of the grid, named after its values."""
    axes = [_axis(keys, values, place) for keys, values in section(layer, "grid", f"{place}.").items()]
    size = math.prod(map(len, axes))
    if size > MOST_GRID_POINTS:
        raise InputError(f"{place}.grid: {size:,} systems; the limit is {MOST_GRID_POINTS:,}.")
    fixed = {key: value for key, value in layer.items() if key != "grid"}
    members = {
        "_".join([name, *(label for label, _ in point)]): merge(fixed, *(change for _, change in point))
        for point in itertools.product(*axes)
    }
    if len(members) < size:
        raise InputError(f"{place}.grid: two points get the same name. List each value once.")
    for member in members:
        check_name("system", member)
    return members


def _axis(dotted_keys: str, values: Any, place: str) -> list[tuple[str, Layer]]:
    keys = dotted_keys.split(",")
    if not isinstance(values, list) or not values:
        raise InputError(f"{place}.grid: '{dotted_keys}' needs a list of values, as in [1, 2].")
    rows = values if len(keys) > 1 else [[value] for value in values]
    if not all(isinstance(row, list) and len(row) == len(keys) for row in rows):
        raise InputError(f"{place}.grid: each entry of '{dotted_keys}' must be a list of {len(keys)} values.")
    return [("_".join(map(_label, row)), _noting_decisions(merge(*map(nested, keys, row)))) for row in rows]


def _label(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(map(_label, value)) or "none"
    return re.sub(r"[^\w.+-]+", "-", str(value)).lower()


def _noting_decisions(layer: Layer) -> Layer:
    """What the user has set, tuning leaves alone."""
    decision = layer.get("decision")
    return layer | {SET_BY_USER: dict.fromkeys(decision)} if isinstance(decision, dict) and decision else layer


def _with_tuning(layer: Layer, kind: str, place: str) -> Layer:
    """`tune` may be true or false. Tuning is on unless it is switched off, and needs validation data."""
    layer = dict(layer)
    fixed, model = (
        [key for key in layer.pop(SET_BY_USER, ()) if key in DECISION_KEYS["events"]],
        section(layer, "model", f"{place}."),
    )
    possible = kind != "clips" and model.get("type") != "scores"
    tune = layer.pop("tune", possible)
    if not isinstance(tune, dict):
        with explained(f"{place}.tune"):
            tune = {} if TypeAdapter(bool).validate_python(tune or False) else None
    if tune and (kind != "events" or not possible or "threshold" in fixed):
        raise InputError(f"{place}.tune: a target needs events, a model that is trained here, and no fixed threshold.")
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
