"""Gathering the outcomes of new recordings into one folder."""

from pathlib import Path

from soundfold.config.task import LabelFormat
from soundfold.detection.outputs import write_outputs
from soundfold.files import atomic
from soundfold.progress import log


def collect_detections(
    product: Path, *, outcomes: dict[str, Path], form: LabelFormat, classes: list[str], top_hz: float
) -> None:
    with atomic(product) as folder:
        log.info(write_outputs(folder, outcomes, form=form, classes=classes, top_hz=top_hz))
