"""Which metrics each kind of task gets, and from which counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Event, Recording
from soundfold.data.reviewed import class_seconds, reviewed_events
from soundfold.data.spans import length
from soundfold.features.clock import Clock
from soundfold.metrics.counts import Counts, EventList, class_mean, detection_details, detection_ratios, ratio
from soundfold.metrics.events import count_events
from soundfold.metrics.labels import clip_ratios, count_labels, cross_entropy, frame_ratios, label_details, stacked
from soundfold.metrics.segments import count_segments
from soundfold.models.reviewed import reviewed_frames
from soundfold.models.score_files import open_scores
from soundfold.models.targets import frame_labels

BASELINE = "largest_class"
BASELINE_CLOCK = Clock(rate=100, hop=1)


class Measure(NamedTuple):
    prefix: str
    counts: Counts  # a row for each recording
    ratios: Callable[[Counts], dict[str, np.ndarray]]
    by_class: Callable[[Counts], dict[str, np.ndarray]]
    confusion: np.ndarray | None = None  # [true, predicted]


def measures_of(
    kind: Kind,
    recordings: Sequence[Recording],
    estimates: Sequence[Sequence[Event]],
    scores: dict[str, list[Path]],
    classes: Sequence[str],
    scoring: Scoring,
) -> list[Measure]:
    """`estimates` has one list for each recording; `scores` names each fold's score files."""
    if kind == "clips":
        predicted = [events[0].label if events else None for events in estimates]
        return [clip_measure([recording.label for recording in recordings], predicted, classes)]
    if kind == "segments":
        return [frame_measure(recordings, estimates, scores, classes)]
    references = [reviewed_events(recording.events, recording) for recording in recordings]
    events, segments = event_measures(references, list(map(reviewed_events, estimates, recordings)), classes, scoring)
    return [events, segments, _false_alarm_measure(events.counts, recordings, classes)]


def _false_alarm_measure(events: Counts, recordings: Sequence[Recording], classes: Sequence[str]) -> Measure:
    """Detections that match no event, over the hours that were reviewed for each class, with events or without."""
    hours = np.array([length(each.reviewed) / 3600 for each in recordings])[:, None] * np.ones(len(classes))
    for row, recording in enumerate(recordings):
        if recording.classes is not None:
            hours[row] *= list(map(recording.reviewed_for, classes))
    counts = events._replace(references=hours)

    def by_class(totals: Counts) -> dict[str, np.ndarray]:
        return {"false_alarms_per_hour": ratio(totals.detections - totals.hits, totals.references)}

    return Measure(
        "", counts, lambda totals: {name: class_mean(rates) for name, rates in by_class(totals).items()}, by_class
    )


def event_measures(
    references: Sequence[Iterable[Event]],
    estimates: Sequence[Iterable[Event]],
    classes: Sequence[str],
    scoring: Scoring,
) -> list[Measure]:
    reference, estimate = EventList.of(references, classes), EventList.of(estimates, classes)
    events = count_events(reference, estimate, scoring)
    ratios = partial(detection_ratios, average=scoring.average)
    segments = count_segments(reference, estimate, seconds=scoring.segment_seconds)
    return [
        Measure("event_", events, ratios, detection_details),
        Measure("segment_", segments, ratios, detection_details),
    ]


def clip_measure(truth: Sequence[str], predicted: Sequence[str | None], classes: Sequence[str]) -> Measure:
    index: dict[str | None, int] = {label: number for number, label in enumerate(classes)}
    pairs = np.array([(index[true], index.get(guess, -1)) for true, guess in zip(truth, predicted, strict=True)])
    counts = stacked([count_labels(pair[:1], pair[1:], len(classes)) for pair in pairs])
    answered = pairs[pairs[:, 1] >= 0]
    return Measure("", counts, clip_ratios, label_details, _confusion(answered[:, 0], answered[:, 1], len(classes)))


def frame_measure(
    recordings: Sequence[Recording],
    estimates: Sequence[Iterable[Event]],
    scores: dict[str, list[Path]],
    classes: Sequence[str],
) -> Measure:
    """On the system's own frames: accuracy from its decisions, loss from its scores."""
    rows, confusion = {}, np.zeros((len(classes), len(classes)), np.intp)
    for fold, (path,) in scores.items():
        with open_scores(path) as stored:
            clock = stored.scale.clock
            for index, recording in enumerate(recordings):
                if recording.fold == fold:
                    probabilities = stored.scale.probabilities(stored.whole(recording.audio))
                    rows[index], pairs = count_frames(recording, estimates[index], probabilities, classes, clock)
                    confusion += pairs
    return Measure("frame_", stacked([rows[index] for index in sorted(rows)]), frame_ratios, label_details, confusion)


def count_frames(
    recording: Recording, estimate: Iterable[Event], probabilities: np.ndarray, classes: Sequence[str], clock: Clock
) -> tuple[Counts, np.ndarray]:
    count, seconds = len(probabilities), recording.audio.seconds
    scored = np.flatnonzero(reviewed_frames(recording, clock, count))
    truth, predicted = (
        frame_labels(events, classes, clock, count, seconds)[scored] for events in (recording.events, estimate)
    )
    known = truth < probabilities.shape[1]  # alien data can hold classes that the model lacks
    loss = cross_entropy(probabilities[scored, truth * known] * known)
    return count_labels(truth, predicted, len(classes), loss=loss), _confusion(truth, predicted, len(classes))


def largest_class_measure(tested: Sequence[Recording], classes: Sequence[str]) -> Measure:
    """The best constant answer on the scored data, with the class shares as its probabilities.

    It is a bar to clear, not a system. Taken from each fold's training data it would flatter: holding
    out a singer's song makes another singer the largest class, and that answer is always wrong.
    """
    seconds: Counter[str] = Counter()
    for recording in tested:
        seconds.update(class_seconds(recording, background=classes[0]))
    shares, rows = np.array([seconds[label] for label in classes]) / seconds.total(), []
    for recording in tested:
        duration = recording.audio.seconds
        probabilities = np.broadcast_to(shares, (max(1, round(BASELINE_CLOCK.frames_in(duration))), len(classes)))
        always = [Event(0.0, duration, classes[shares.argmax()])]
        rows.append(count_frames(recording, always, probabilities, classes, BASELINE_CLOCK)[0])
    return Measure("frame_", stacked(rows), frame_ratios, label_details)


def _confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)
