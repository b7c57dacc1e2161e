"""Packing trained weights and decision settings into a model bundle."""

import shutil
from pathlib import Path
from typing import Any

from soundfold.config.base import Kind
from soundfold.config.system import System
from soundfold.files import atomic
from soundfold.formats.tables import read_own_table
from soundfold.machine import versions
from soundfold.models.bundle import MANIFEST, Manifest
from soundfold.models.rules import Rules


def pack_bundle(
    product: Path,
    *,
    name: str,
    system: System,
    kind: Kind,
    classes: list[str],
    channel: int | None,
    weights: list[Path],
    rules: Rules,
    trained_on: dict[str, Any],
    metrics: Path | None,
) -> None:
    rows = [row for row in read_own_table(metrics) if row[1] == name] if metrics else []
    if system.model.type == "own":  # a bundle gets passed on, and its maker's folders are nobody's business
        model = system.model.model_copy(update={"file": Path(system.model.file.name)})
        system = system.model_copy(update={"model": model})
    manifest = Manifest(
        name=name,
        kind=kind,
        classes=tuple(classes),
        channel=channel,
        system=system,
        decisions=dict(zip(classes, rules.by_class(classes), strict=True)),
        parts=len(weights),
        trained_on=trained_on,
        cross_validation={
            metric: {
                key: float(cell) if cell else None
                for key, cell in zip(("value", "ci_low", "ci_high"), cells, strict=True)
            }
            for _, _, metric, *cells in rows
        },
        versions=versions(),
    )
    with atomic(product) as folder:
        folder.mkdir()
        for index, path in enumerate(weights):
            shutil.copyfile(path, folder / f"weights_{index}.h5")
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
