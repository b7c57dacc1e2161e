"""A task's report page, with its figures and main table as files."""

import json
from pathlib import Path
from typing import Any

import yaml

from soundfold.config.base import Kind
from soundfold.config.task import Report, Scoring
from soundfold.data.catalogue import Catalogue, Recording
from soundfold.errors import InputError
from soundfold.files import atomic
from soundfold.machine import versions
from soundfold.models.rules import HeldOut
from soundfold.report.page import Page
from soundfold.report.scores import Scores


def write_report(
    product: Path,
    *,
    recordings: list[Recording],
    name: str,
    dataset: str,
    kind: Kind,
    classes: list[str],
    notices: list[str],
    caveats: list[str],
    scoring: Scoring,
    systems: dict[str, HeldOut],
    tables: Path,
    protocols: Path | None,
    weights: dict[str, list[Path]],
    report: Report,
    settings: dict[str, Any],
    digest: str,
    receipts: dict[str, list[Path]],
) -> None:
    scores = Scores(tables, kind, scoring)
    if not scores.drawn:
        raise InputError("The held-out recordings have no references, so there is nothing to report.")
    catalogue = Catalogue(dataset, kind, tuple(classes), recordings, notices, caveats)
    provenance = {
        "settings": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100),
        "digest": digest,
        "versions": versions(),
        "stages": {stage: _cost(paths) for stage, paths in receipts.items()},
    }
    with atomic(product) as folder:
        Page(folder, name, catalogue, scoring, report, scores, systems).write(
            weights=weights, protocols=protocols, provenance=provenance
        )


def _cost(receipts: list[Path]) -> tuple[int, float, int]:
    costs = [cost for path in receipts if path.exists() and (cost := json.loads(path.read_bytes()))]
    return len(costs), sum(cost["seconds"] for cost in costs), max((cost["peak_mb"] or 0 for cost in costs), default=0)
