"""From named layers of settings to one layer for each point of each grid."""

import itertools
import math
import re
from typing import Any

from soundfold.config.layers import Layer, merge, nested, section
from soundfold.core.errors import InputError, unknown

NAME = re.compile(r"[^\W_][\w.+-]{0,99}")
MOST_GRID_POINTS = 1000
EVERY_SYSTEM = "all"
SINGLE_SYSTEM_KEYS = ("features", "model", "per_class", "fit_features", "grid")
SET_BY_USER = " set by user"


def check_name(what: str, name: str) -> None:
    """Refuse a name that could not be part of a path."""
    if not NAME.fullmatch(name):
        raise InputError(f"The {what} name '{name}' becomes a file name: use letters, digits and _ . + -")


def expanded_grids(shipped: Layer, own: Layer, place: str) -> dict[str, dict[str, Layer]]:
    """The members of each system that has a grid."""
    own = {name: _noting_decisions(section(own, name, f"{place}.settings.")) for name in own}
    common = own.pop(EVERY_SYSTEM, {})
    shipped = {name: layer for name, layer in shipped.items() if not _is_namesake(own.get(name, {}), layer)}
    # An ensemble's features and model are its members'.
    for_ensembles = {key: value for key, value in common.items() if key not in SINGLE_SYSTEM_KEYS}
    defined = {
        name: merge(layer, for_ensembles if "members" in layer else common, own.get(name, {}))
        for name, layer in shipped.items()
    }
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


def _is_namesake(own: Layer, shipped: Layer) -> bool:
    """Whether `own` defines a system of its own, such as BirdNET-Analyzer's score tables under the name birdnet."""
    own_type, shipped_type = (
        model.get("type") if isinstance(model := each.get("model"), dict) else None for each in (own, shipped)
    )
    return (
        "base" in own
        or (own_type in ("own", "scores") and shipped_type == "head")
        or bool(own_type and not shipped_type)
    )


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
    return [
        ("_".join(map(_label, row)), _noting_decisions(merge(*map(nested, keys, row, strict=True)))) for row in rows
    ]


def _label(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(map(_label, value)) or "none"
    return re.sub(r"[^\w.+-]+", "-", str(value)).lower()


def _noting_decisions(layer: Layer) -> Layer:
    """What the user has set, tuning leaves alone."""
    decision = layer.get("decision")
    return layer | {SET_BY_USER: dict.fromkeys(decision)} if isinstance(decision, dict) and decision else layer
