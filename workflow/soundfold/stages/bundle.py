"""Packing trained weights and decision settings into a model bundle."""

import shutil
from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.system import System
from soundfold.data.catalogue import Recording
from soundfold.data.spans import length
from soundfold.errors import some
from soundfold.files import atomic
from soundfold.formats.predictions import as_events
from soundfold.formats.tables import read_own_table
from soundfold.models.bundle import Bundle
from soundfold.models.fitted import Fitted
from soundfold.models.lowest_rate import lowest_rate
from soundfold.models.manifest import Manifest, weights_file, write_manifest
from soundfold.models.rules import Rules
from soundfold.progress import log


def pack_bundle(
    product: Path,
    *,
    recordings: list[Recording],
    name: str,
    system: System,
    kind: Kind,
    classes: list[str],
    channel: int | None,
    weights: list[Path],
    rules: Rules,
    origin: dict[str, str],
    metrics: Path | None,
) -> None:
    rows = [row for row in read_own_table(metrics) if row[1] == name] if metrics else []
    if system.model.type == "own":  # a bundle gets passed on, and its maker's folders are nobody's business
        model = system.model.model_copy(update={"file": Path(system.model.file.name)})
        system = system.model_copy(update={"model": model})
    parts = [Fitted.load(path) for path in weights]
    if unproven := rules.unproven():
        log.info(f"the target could not be shown to hold for {some(unproven, 12)}, which were made stricter")
    manifest = Manifest(
        name=name,
        kind=kind,
        classes=tuple(classes),
        channel=channel,
        system=system,
        decisions=dict(zip(classes, rules.by_class(classes), strict=True)),
        parts=len(weights),
        target_unproven=tuple(unproven),
        trained_on={
            **origin,
            "reviewed_hours": round(sum(length(each.reviewed) for each in recordings) / 3600, 4),
            "parts": [part.weights.facts["trained_on"] for part in parts],
        },
        cross_validation={
            metric: {
                key: float(cell) if cell else None
                for key, cell in zip(("value", "ci_low", "ci_high"), cells, strict=True)
            }
            for _, _, metric, *cells in rows
        },
        versions=_versions(parts),
    )
    with atomic(product) as folder:
        folder.mkdir()
        for index, path in enumerate(weights):
            shutil.copyfile(path, folder / weights_file(index))
        write_manifest(folder, manifest.model_copy(update={"channel": None}))  # the excerpts are of one channel
        bundle = Bundle(folder)
        rate = lowest_rate(lambda samples: as_events(bundle.predict(samples)), system.features, classes, recordings)
        write_manifest(folder, manifest.model_copy(update={"lowest_rate": rate}))


def _versions(parts: list[Fitted]) -> dict[str, str]:
    """Those that trained the weights, which an upgrade since may have replaced."""
    each = [part.weights.facts["versions"] for part in parts]
    return {name: ", ".join(sorted({own[name] for own in each if name in own})) for name in each[0]}
