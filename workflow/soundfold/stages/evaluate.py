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
from soundfold.metrics.measures import clip_measure, event_measures, frame_measure, largest_class_measure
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
    references = [reviewed_events(recording.events, recording) for recording in tested]
    systems = {}
    for name, path in predictions.items():
        estimates = list(map(as_events, read_predictions(path, tested)))
        if kind == "clips":
            predicted = [events[0].label if events else None for events in estimates]
            systems[name] = [clip_measure([recording.label for recording in tested], predicted, classes)]
        elif kind == "segments":
            systems[name] = [frame_measure(tested, estimates, scores[name], classes)]
        else:
            systems[name] = event_measures(references, list(map(reviewed_events, estimates, tested)), classes, scoring)
    if kind == "segments":
        systems[BASELINE] = [largest_class_measure(tested, recordings, classes)]

    folds, groups = [recording.fold for recording in tested], [recording.group for recording in tested]
    present = {event.label for events in references for event in events}
    if absent := [label for label in classes[kind == "segments" :] if label not in present]:
        log.info(f"left out of class means, as the held-out data has none: {some(absent)}")
    if len(set(groups)) < FEWEST_GROUPS:
        log.info(f"no intervals: they need {FEWEST_GROUPS} held-out groups, and there are {len(set(groups))}")
    with atomic(product) as folder:
        write_metric_tables(folder, dataset, systems, classes=classes, folds=folds, groups=groups)
