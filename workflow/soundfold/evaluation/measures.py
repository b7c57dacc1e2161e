"""Which measures each kind of task gets, from its held-out predictions and scores."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.config.decision import Tuning
from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.layout import DETECTIONS
from soundfold.core.recordings import Event, Found, Recording, class_seconds, reviewed_events, scored_as
from soundfold.core.spans import length
from soundfold.inference.decisions import Rules
from soundfold.io.tables import read_predictions
from soundfold.metrics.counts import Counts, class_mean, ratio
from soundfold.metrics.labels import frame_ratios, label_details, stacked
from soundfold.metrics.measures import PRESENCE, Measure, clip_measure, event_measures, tag_measure
from soundfold.models.scores import open_scores
from soundfold.models.targets import count_frames

BASELINE = "largest_class"
WEAKER = "weaker.tsv"
BASELINE_CLOCK = Clock(rate=100, hop=1)


class HeldOut(NamedTuple):
    """What one system made of the held-out recordings."""

    predictions: Path  # the folder
    scores: dict[str, list[Path]]  # by fold
    rules: dict[str, Rules]  # by fold
    target: Tuning | None  # if it was tuned for a precision or a false-alarm rate

    def found(self, tested: Sequence[Recording]) -> list[list[Found]]:
        """Its detections in each of `tested`."""
        return read_predictions(self.predictions / DETECTIONS, tested)

    def weaker(self, tested: Sequence[Recording]) -> list[list[Found]]:
        """The candidates that its rules turned down."""
        return read_predictions(self.predictions / WEAKER, tested)


def measures_of(
    kind: Kind,
    recordings: Sequence[Recording],
    estimates: Sequence[Sequence[Event]],
    scores: dict[str, list[Path]],
    classes: Sequence[str],
    scoring: Scoring,
) -> list[Measure]:
    """`estimates` has one list for each recording; `scores` names each fold's score files."""
    if kind.has_one_label:
        predicted = [events[0].label if events else None for events in estimates]
        return [clip_measure([recording.label for recording in recordings], predicted, classes)]
    if kind.exclusive:
        return [frame_measure(recordings, estimates, scores, classes)]
    references = [reviewed_events(recording.events, recording) for recording in recordings]
    sides = references, list(map(reviewed_events, estimates, recordings, strict=True))
    if scored_as(kind, recordings).has_tags:
        return [tag_measure(*sides, classes, scoring)]
    timed = np.array([not each.weak for each in recordings])
    true, found = ([own if counts else [] for own, counts in zip(side, timed, strict=True)] for side in sides)
    events, segments = event_measures(true, found, classes, scoring)
    of_times = (events, segments, _false_alarm_measure(events.counts, recordings, classes))
    return [*(each._replace(scored=timed) for each in of_times), tag_measure(*sides, classes, scoring, PRESENCE)]


def reviewed_hours(recordings: Sequence[Recording], classes: Sequence[str]) -> np.ndarray:
    """[recordings, classes]. Beside files with times, those with tags have none; nor have verdicts ever."""
    timed = any(each.timed_events for each in recordings)
    seconds = [0 if each.weak and (timed or each.round) else length(each.reviewed) for each in recordings]
    hours = np.outer(np.array(seconds) / 3600, np.ones(len(classes)))
    for row, recording in enumerate(recordings):
        if recording.classes is not None:
            hours[row] *= list(map(recording.reviewed_for, classes))
    return hours


def _false_alarm_measure(events: Counts, recordings: Sequence[Recording], classes: Sequence[str]) -> Measure:
    """Detections that match no event, over the hours that were reviewed for each class, with events or without."""
    counts = events._replace(references=reviewed_hours(recordings, classes))

    def by_class(totals: Counts) -> dict[str, np.ndarray]:
        return {"false_alarms_per_hour": ratio(totals.detections - totals.hits, totals.references)}

    return Measure(
        "", counts, lambda totals: {name: class_mean(rates) for name, rates in by_class(totals).items()}, by_class
    )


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
            clock = stored.layout.clock
            for index, recording in enumerate(recordings):
                if recording.fold == fold:
                    probabilities = stored.layout.probabilities(stored.whole(recording.audio))
                    rows[index], pairs = count_frames(recording, estimates[index], probabilities, classes, clock)
                    confusion += pairs
    return Measure("frame_", stacked([rows[index] for index in sorted(rows)]), frame_ratios, label_details, confusion)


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
