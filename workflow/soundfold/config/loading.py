"""From config files to one layer of settings for each task, with its preset filled in."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from soundfold.config.grids import check_name
from soundfold.config.layers import Layer, merge, read_layer, section, with_nulls
from soundfold.config.task import Task
from soundfold.core.errors import InputError, unknown

LOCAL_CONFIGS = (Path("config.yaml"), Path("config.yml"))
PAPERS_SYSTEMS = ("mlp", "gmm")  # under a preset nothing about them follows from the data
TOP_KEYS = ("tasks", "dataset", "downloads", "tut_root", "feature_store", "encoders", "gpu")
TASK_KEYS = (*(key for key in Task.model_fields if key != "name"), "systems", "settings")
PICKED_KEYS = ("corrections", "examples", "verdicts")
PATH_KEYS = (
    "downloads",
    "tut_root",
    "feature_store",
    "encoders",
    "tasks.*.settings.*.features.file",
    *(f"tasks.*.data.{key}" for key in ("root", "files", "events", "reviewed", "annotations")),
    *(f"tasks.*.data.{key}" for key in PICKED_KEYS),
    "tasks.*.folds.file",
    "tasks.*.data.mixtures.events",
    "tasks.*.data.mixtures.backgrounds",
    "tasks.*.settings.*.model.file",
    "tasks.*.settings.*.model.folder",
    "tasks.*.alien.root",
    "tasks.*.predict.root",
)


@cache
def presets() -> Layer:
    """The shipped presets and systems."""
    return read_layer(Path(__file__).with_name("presets.yaml"))


class TaskLayers(NamedTuple):
    """A task's settings, not yet validated."""

    task: Layer
    wanted: object  # what it lists under `systems`
    shipped: Layer  # the settings of each shipped system, for its kind and preset
    own: Layer  # what it says under `settings`


def local_config() -> Path | None:
    """The config file in the current folder, if there is one."""
    found = [path for path in LOCAL_CONFIGS if path.exists()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} are here. Remove one, or choose with --configfile.")
    return found[0] if found else None


def read_config(files: Sequence[Path], overrides: Layer | None = None, *, fallback: Path | None = None) -> Layer:
    """Merge `files`, by default ./config.yaml, then `overrides`. `fallback` counts only if no file has tasks."""
    if not files and ((local := local_config()) or not fallback):
        files = [local or LOCAL_CONFIGS[0]]
    layers = [anchored(read_layer(file), file.parent) for file in files]
    if fallback and not any("tasks" in layer for layer in layers):
        layers.insert(0, anchored(read_layer(fallback), fallback.parent))
    return merge(*layers, anchored(with_nulls(overrides or {}), Path()))


def task_layers(name: str, given: Layer, *, dataset: str, tut_root: str | None) -> TaskLayers:
    """Lay what the config says of a task over its kind and preset."""
    place, shipped = f"tasks.{name}", presets()
    check_name("task", name)
    if unknown_names := [key for key in given if key not in TASK_KEYS]:
        raise InputError(*(f"{place}: {unknown('key', key, TASK_KEYS)}" for key in unknown_names))
    given = {key: value for key, value in given.items() if value is not None}
    preset = given.get("preset", name if name in shipped["presets"] else None)
    if preset is not None and str(preset) not in shipped["presets"]:
        raise InputError(f"{place}.preset: {unknown('preset', str(preset), shipped['presets'])}")
    from_preset = shipped["presets"].get(preset, {})
    kind = given.get("kind", from_preset.get("kind"))
    if kind is None:
        raise InputError(f"{place}: name a kind ({', '.join(shipped['kinds'])}) or a preset.")
    if str(kind) not in shipped["kinds"]:
        raise InputError(f"{place}.kind: {unknown('kind', str(kind), shipped['kinds'])}")
    if from_preset.get("kind") != kind:
        from_preset = {key: value for key, value in from_preset.items() if key != "settings"}

    as_published = {"settings": {name: {"tune": False, "fit_features": False} for name in PAPERS_SYSTEMS if preset}}
    defaults = merge({"settings": shipped["systems"]}, shipped["kinds"][kind], as_published, from_preset)
    task = merge(defaults, given)
    own, wanted = section(given, "settings", f"{place}."), task.pop("systems")
    del task["settings"]
    data = section(task, "data", f"{place}.")
    if name == preset and not any(data.get(source) for source in ("root", "mixtures", "dataset")):
        data = data | {"dataset": dataset if preset.startswith("task") else "demo"}
    if str(data.get("dataset")).startswith("tut"):
        data = {"root": tut_root, "merge_overlaps": False} | data  # their lists are scored as published
    task |= {"data": data, "name": name, "preset": preset, "kind": kind}
    return TaskLayers(task, wanted, defaults["settings"], own)


def check_combination(task: Task, place: str) -> None:
    """Refuse settings that are each valid, but not together."""
    data = task.data
    if not (data.root or data.mixtures or data.dataset):
        raise InputError(f"{place}.data: name the folder of your recordings, as in 'data: {{root: recordings}}'.")
    if data.mixtures and (data.root or data.dataset or task.kind.has_one_label):
        raise InputError(f"{place}.data.mixtures: mixtures are a source of events on their own; drop root and dataset.")
    if (data.examples or data.verdicts) and (data.dataset or data.mixtures):
        raise InputError(f"{place}.data: examples and verdicts need your own recordings, under data.root.")
    if data.dataset == "demo" and (data.root or not task.preset):
        raise InputError(f"{place}.data.dataset: demo data needs a preset, and no root.")
    if data.dataset in ("tut", "tut-challenge") and task.preset not in ("task1", "task2", "task3"):
        raise InputError(f"{place}.data.dataset: the TUT sets need preset task1, task2 or task3.")
    _check_folds(task, place)


def _check_folds(task: Task, place: str) -> None:
    """Mixtures share their sources, so they can only be drawn anew for other folds, and never dealt out again."""
    data, folds = task.data, task.folds
    if folds.file and (folds.count or folds.leave_one_group_out):
        raise InputError(f"{place}.folds: a file gives the folds, so drop count and leave_one_group_out.")
    drawn = data.mixtures or (data.dataset == "demo" and task.preset in ("task2", "task3", "tagging"))
    published = data.dataset in ("tut", "tut-challenge") and task.preset == "task2"
    if (drawn or published) and (folds.file or folds.leave_one_group_out or (published and folds.count)):
        remedy = "Remove this section." if published else "Use folds.count, which divides the sources first."
        raise InputError(f"{place}.folds: mixtures share their sources, so dealing them out anew would leak. {remedy}")
    if data.mixtures and folds.count and data.mixtures.folds not in (None, folds.count):
        raise InputError(f"{place}: folds.count and data.mixtures.folds differ. Keep one.")


def anchored(layer: Layer, folder: Path) -> Layer:
    """Make paths absolute now, while it is still known which file set them."""

    def anchor(value: object, keys: list[str]) -> object:
        if not keys and isinstance(value, str):
            return os.path.abspath(folder / os.path.expanduser(value.replace("\\", "/")))
        if keys and isinstance(value, dict):
            return {key: anchor(child, keys[1:]) if keys[0] in ("*", key) else child for key, child in value.items()}
        return value

    result: object = layer
    for dotted in PATH_KEYS:
        result = anchor(result, dotted.split("."))
    assert isinstance(result, dict)
    return result
