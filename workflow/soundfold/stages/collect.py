"""Gathering the outcomes of new recordings into one folder."""

from pathlib import Path

from soundfold.config.task import LabelFormat
from soundfold.detection.outputs import SUFFIXES, Detector, Outcome, Totals, distinct_stems, write_labels, write_tables
from soundfold.files import atomic
from soundfold.layout import DETECTIONS, SUMMARY
from soundfold.progress import log


def collect_detections(
    product: Path, *, outcomes: dict[str, Path], form: LabelFormat, classes: list[str], top_hz: float
) -> None:
    detector = Detector("", classes, top_hz)
    with atomic(product) as folder:
        analysed = {name: (path, detector) for name, path in outcomes.items()}
        log.info(Totals.of(list(write_tables(folder / DETECTIONS, folder / SUMMARY, analysed).values())))
        for name, stem in distinct_stems(list(outcomes)).items() if form in SUFFIXES else ():
            seconds, detections, problem = Outcome.read(outcomes[name])
            if not problem:
                write_labels(folder / (stem + SUFFIXES[form]), form, detections, seconds=seconds, top_hz=top_hz)
