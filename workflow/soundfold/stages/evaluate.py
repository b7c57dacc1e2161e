"""A task's metric tables, from the predictions of all its systems."""

from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.task import Scoring
from soundfold.data.catalogue import TRAIN, Recording
from soundfold.data.reviewed import reviewed_events
from soundfold.errors import some
from soundfold.files import atomic
from soundfold.formats.predictions import as_events, read_predictions
from soundfold.metrics.bootstrap import FEWEST_GROUPS
from soundfold.metrics.measures import largest_class_measure, measures_of
from soundfold.metrics.tables import write_metric_tables
from soundfold.progress import log

BASELINE = "largest_class"


def evaluate(
    product: Path,
    *,
    recordings: list[Recording],
    dataset: str,
    kind: Kind,
    classes: list[str],
    scoring: Scoring,
    predictions: dict[str, Path],
    scores: dict[str, dict[str, list[Path]]],
) -> None:
    tested = [recording for recording in recordings if recording.fold != TRAIN and recording.reviewed]
    if not tested:
        log.info("the held-out recordings have no references, so the metric tables are empty")
        predictions = {}
    systems = {
        name: measures_of(
            kind, tested, list(map(as_events, read_predictions(path, tested))), scores[name], classes, scoring
        )
        for name, path in predictions.items()
    }
    if kind == "segments":
        systems[BASELINE] = [largest_class_measure(tested, recordings, classes)]

    folds, groups = [recording.fold for recording in tested], [recording.group for recording in tested]
    present = {event.label for recording in tested for event in reviewed_events(recording.events, recording)}
    if absent := [label for label in classes[kind == "segments" :] if label not in present]:
        log.info(f"left out of class means, as the held-out data has none: {some(absent)}")
    if len(set(groups)) < FEWEST_GROUPS:
        log.info(f"no intervals: they need {FEWEST_GROUPS} held-out groups, and there are {len(set(groups))}")
    with atomic(product) as folder:
        write_metric_tables(folder, dataset, systems, classes=classes, folds=folds, groups=groups)
