"""Choosing decision settings on validation data.

Validation sets are small, so the search starts from what the training labels suggest, and moves
only for a gain larger than chance.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.config.system import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Event, Recording
from soundfold.data.reviewed import reviewed_events
from soundfold.data.spans import length
from soundfold.decisions import decide, within
from soundfold.formats.predictions import as_events
from soundfold.metrics.counts import EventList
from soundfold.metrics.events import count_events
from soundfold.metrics.measures import count_frames
from soundfold.metrics.segments import count_segments
from soundfold.models.probability import Scale
from soundfold.progress import log

PROBABILITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
LOG_ODDS = (-2, 0, 1, 2, 4, 6, 8, 12, 16, 24)
SHARES_OF_A_LENGTH = (0, 0.125, 0.25, 0.5, 1)
TARGET_LEVELS = 100
LEAST_GAIN = 0.01
PASSES = 2
Point = dict[str, float]  # decision settings, with `level`, the threshold for a frame, in place of that for a sum


class Scored(NamedTuple):
    recording: Recording
    scores: np.ndarray


class Outcome(NamedTuple):
    hits: float
    references: float
    detections: float

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(1, self.references + self.detections)


def tune_events(
    training: Sequence[Recording],
    validation: Sequence[Scored],
    scale: Scale,
    rule: Decision,
    tuning: Tuning,
    scoring: Scoring,
) -> Decision:
    """For the one class of `scale`: the best F, or the best recall at the asked precision or false-alarm rate."""
    (label,) = scale.classes
    lengths, gaps = _lengths_and_gaps(training, label)
    usual = statistics.median(lengths or [1.0])
    widest_gap = min(usual, _low(gaps) / 2) if gaps else usual
    start = {
        "sum_seconds": min(usual / 8, widest_gap),
        "median_seconds": 0.0,
        "level": 2.0 if scale.log else 0.5,
        "min_length": min(_low(lengths or [0.0]) / 3, usual / 8),
        "min_gap": widest_gap / 2,
    }
    spans = [usual * share for share in SHARES_OF_A_LENGTH]
    choices = {
        "level": LOG_ODDS if scale.log else PROBABILITIES,
        "sum_seconds": spans,
        "min_gap": spans,
        "min_length": spans[:-1],
    }
    references = [
        [event for event in reviewed_events(each.events, each) if event.label == label] for each, _ in validation
    ]
    reference = EventList.of(references, scale.classes)

    def as_rule(point: Point) -> Decision:
        free = {key: value for key, value in point.items() if key not in (*tuning.fixed, "level")}
        chosen = rule.model_copy(update=free)
        if "threshold" in tuning.fixed:
            return chosen.model_copy(update={"sum_seconds": rule.sum_seconds})  # what the threshold was meant for
        frames = max(1, round(scale.clock.frames_in(chosen.sum_seconds)))
        return chosen.model_copy(update={"threshold": point["level"] * frames})

    def outcome(point: Point) -> Outcome:
        found = [
            reviewed_events(events, each)
            for (each, _), events in zip(validation, _detect(validation, scale, as_rule(point)), strict=True)
        ]
        estimate = EventList.of(found, scale.classes)
        if scoring.headline == "segment":
            counts = count_segments(reference, estimate, seconds=scoring.segment_seconds)
        else:
            counts = count_events(reference, estimate, scoring)
        return Outcome(*(float(part.sum()) for part in counts[:3]))

    events = len(reference.file)
    best = _search(start, choices, lambda point: outcome(point).f1, LEAST_GAIN + 1 / events) if events else start
    if tuning.has_target and validation:
        best = _at_target(best, validation, outcome, tuning, label)
    return as_rule(best)


def tune_segments(
    training: Sequence[Recording], validation: Sequence[Scored], scale: Scale, rule: Decision, tuning: Tuning
) -> Decision:
    """For the best frame accuracy."""
    lengths = [event.offset - event.onset for recording in training for event in recording.events]
    usual = statistics.median(lengths or [1.0])

    def as_rule(point: Point) -> Decision:
        return rule.model_copy(update={key: value for key, value in point.items() if key not in tuning.fixed})

    def accuracy(point: Point) -> float:
        counts = [
            count_frames(recording, found, scale.probabilities(scores), scale.classes, scale.clock)[0]
            for (recording, scores), found in zip(validation, _detect(validation, scale, as_rule(point)), strict=True)
        ]
        return sum(each.hits.sum() for each in counts) / max(1, sum(each.references.sum() for each in counts))

    choices = {"sum_seconds": [usual * share for share in SHARES_OF_A_LENGTH], "threshold": PROBABILITIES[1:-2]}
    # The frames of one recording err together, so it is the recordings that count as trials.
    gain = LEAST_GAIN + 0.05 / max(1, len(validation))
    return as_rule(
        _search({"sum_seconds": usual / 4, "median_seconds": 0.0, "threshold": 0.5}, choices, accuracy, gain)
    )


def _search(
    start: Point, choices: Mapping[str, Sequence[float]], merit: Callable[[Point], float], gain: float
) -> Point:
    """One setting at a time. Of the values that are about as good as the best, the one nearest the current wins."""
    best = start
    for _ in range(PASSES):
        before = best
        for key, values in choices.items():
            merits = {value: merit(best | {key: value}) for value in (best[key], *values)}
            if max(merits.values()) > merits[best[key]] + gain:
                good = [value for value in merits if merits[value] >= max(merits.values()) - gain / 4]
                best = best | {key: min((abs(value - best[key]), value) for value in good)[1]}
        if best == before:
            break
    return best


def _at_target(
    point: Point, validation: Sequence[Scored], outcome: Callable[[Point], Outcome], tuning: Tuning, label: str
) -> Point:
    hours = sum(length(each.reviewed) for each, _ in validation) / 3600
    values = np.concatenate([np.zeros(1), *(scores[:, 0] for _, scores in validation)])
    # Evenly over the range of the scores, and densely among the highest.
    levels = {
        *np.linspace(np.median(values), values.max(), TARGET_LEVELS // 2),
        *np.quantile(values, 1 - np.geomspace(1e-4, 0.5, TARGET_LEVELS // 2)),
    }
    allowed = []
    for level in map(float, levels):
        hits, _, detections = outcome(point | {"level": level})
        precise = tuning.precision is None or hits >= tuning.precision * detections
        quiet = tuning.false_alarms_per_hour is None or detections - hits <= tuning.false_alarms_per_hour * hours
        if precise and quiet:
            allowed.append((hits, hits - detections, level))
    best = max(allowed)[:2]  # the highest level finds nothing, and so is always allowed
    hits, level = best[0], statistics.median_high(each[2] for each in allowed if each[:2] == best)
    if not hits:
        log.info(
            f"{label}: no threshold finds anything in the validation data at the asked precision or false-alarm rate"
        )
    return point | {"level": level}


def _detect(validation: Sequence[Scored], scale: Scale, rule: Decision) -> list[list[Event]]:
    rules = [rule] * len(scale.classes)
    return [as_events(within(decide([scores], scale, rules), (0.0, each.audio.seconds))) for each, scores in validation]


def _lengths_and_gaps(recordings: Sequence[Recording], label: str) -> tuple[list[float], list[float]]:
    lengths, gaps = [], []
    for recording in recordings:
        own = sorted(event for event in recording.events if event.label == label)
        lengths += [event.offset - event.onset for event in own if event.offset > event.onset]
        gaps += [max(0.0, second.onset - first.offset) for first, second in zip(own, own[1:], strict=False)]
    return lengths, gaps


def _low(values: Sequence[float]) -> float:
    return float(np.quantile(values, 0.1))
