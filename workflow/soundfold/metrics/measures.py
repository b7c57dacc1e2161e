"""Counts together with the metrics that are made of them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from soundfold.config.task import Scoring
from soundfold.core.recordings import Event
from soundfold.metrics.counts import Counts, EventList, detection_details, detection_ratios
from soundfold.metrics.events import count_events
from soundfold.metrics.labels import clip_ratios, confusion_matrix, count_labels, label_details, stacked
from soundfold.metrics.segments import count_segments

PRESENCE = "presence_"  # starts the names of the metrics of tags, in a task of events


class Measure(NamedTuple):
    prefix: str
    counts: Counts  # a row for each recording
    ratios: Callable[[Counts], dict[str, np.ndarray]]
    by_class: Callable[[Counts], dict[str, np.ndarray]]
    confusion: np.ndarray | None = None  # [true, predicted]
    scored: np.ndarray | None = None  # which recordings count; None is all


def event_measures(
    references: Sequence[Iterable[Event]],
    estimates: Sequence[Iterable[Event]],
    classes: Sequence[str],
    scoring: Scoring,
) -> list[Measure]:
    """The event-based and the segment-based measure, from a list of events for each file."""
    reference, estimate = EventList.of(references, classes), EventList.of(estimates, classes)
    events = count_events(reference, estimate, scoring)
    ratios = partial(detection_ratios, average=scoring.average)
    segments = count_segments(reference, estimate, seconds=scoring.segment_seconds)
    return [
        Measure("event_", events, ratios, detection_details),
        Measure("segment_", segments, ratios, detection_details),
    ]


def tag_measure(
    references: Sequence[Iterable[Event]],
    estimates: Sequence[Iterable[Event]],
    classes: Sequence[str],
    scoring: Scoring,
    prefix: str = "",
) -> Measure:
    """Whether each class is in each file, whenever and however often."""
    true, found = (EventList.of(side, classes).tally() > 0 for side in (references, estimates))

    def ratios(counts: Counts) -> dict[str, np.ndarray]:
        return _without_error_rate(detection_ratios(counts, average=scoring.average))

    counts = Counts(true & found, true, found, np.zeros((len(true), 1)))
    return Measure(prefix, counts, ratios, lambda totals: _without_error_rate(detection_details(totals)))


def _without_error_rate(metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: own for name, own in metrics.items() if name != "error_rate"}


def clip_measure(truth: Sequence[str], predicted: Sequence[str | None], classes: Sequence[str]) -> Measure:
    """From one label for each file. A prediction of None is wrong."""
    index: dict[str | None, int] = {label: number for number, label in enumerate(classes)}
    pairs = np.array([(index[true], index.get(guess, -1)) for true, guess in zip(truth, predicted, strict=True)])
    counts = stacked([count_labels(pair[:1], pair[1:], len(classes)) for pair in pairs])
    answered = pairs[pairs[:, 1] >= 0]
    confusion = confusion_matrix(answered[:, 0], answered[:, 1], len(classes))
    return Measure("", counts, clip_ratios, label_details, confusion)


def values(measures: Sequence[Measure], into: np.ndarray | None = None, rows: int = 1) -> dict[str, np.ndarray]:
    """Each metric, after adding recording i to row `into[i]`. By default all go into one row."""
    return {
        measure.prefix + name: value
        for measure in measures
        for name, value in measure.ratios(measure.counts.summed(into, rows)).items()
    }


def class_values(measures: Sequence[Measure]) -> dict[str, np.ndarray]:
    """Each metric for each class."""
    return {
        each.prefix + name: value[0] for each in measures for name, value in each.by_class(each.counts.summed()).items()
    }


def precision_recall(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision as the threshold falls past each score of a true item."""
    positives = np.sort(scores[truth])
    levels = np.unique(positives)[::-1]
    hits = len(positives) - np.searchsorted(positives, levels)
    return hits / len(positives), hits / (len(scores) - np.searchsorted(np.sort(scores), levels))
