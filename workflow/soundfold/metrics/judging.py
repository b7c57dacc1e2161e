"""Which detections are right and which references are found: what confidence, thresholds and verdicts rest on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundfold.config.task import Scoring
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Event, Found, Recording, reviewed_events, scored_as
from soundfold.core.spans import parts_inside
from soundfold.metrics.counts import EventList
from soundfold.metrics.events import match_events, overlapping_pairs

CALIBRATION_BINS = 10


class Judged(NamedTuple):
    """Arrays with an entry for each detection, and then for each reference."""

    estimate: EventList
    confidence: np.ndarray
    kept: np.ndarray  # whether the system's own thresholds keep it
    right: np.ndarray
    reference: EventList
    found: np.ndarray  # whether a detection that is kept finds it
    found_at: np.ndarray  # the highest confidence of any that does


def judge(
    kind: Kind,
    recordings: Sequence[Recording],
    detections: Sequence[Sequence[Found]],
    weaker: Sequence[Sequence[Found]],
    classes: Sequence[str],
    scoring: Scoring,
) -> Judged:
    """An event is right within the collar, or where segments are the headline if it overlaps one of its class.

    A segment is right if most of it has its label, and a label or tag if the file has it.
    """
    timed, kind, references, estimates, marks = kind.timed, scored_as(kind, recordings), [], [], []
    for recording, *sides in zip(recordings, detections, weaker, strict=True):
        own = [(*each, side is sides[0]) for side in sides for each in side if recording.reviewed_for(each[2])]
        true = reviewed_events(recording.events, recording)
        if not kind.timed:
            own = [each for each in own if not timed or any(parts_inside(*each[:2], recording.reviewed))]
            true = [Event(0, 1, label) for label in sorted({event.label for event in true})]
            own = list({each[2]: (0, 1, *each[2:]) for each in sorted(own, key=lambda each: each[:2:-1])}.values())
        elif recording.weak:
            true, own = [], []
        else:
            own = [(*part, *each[2:]) for each in own for part in parts_inside(*each[:2], recording.spans_for(each[2]))]
        references.append(true)
        estimates.append([Event(*each[:3]) for each in own])
        marks += [each[3:] for each in own]
    reference, estimate = EventList.of(references, classes), EventList.of(estimates, classes)
    confidence, kept = (np.array([each[index] for each in marks], own) for index, own in enumerate((float, bool)))

    if kind.detects_events and scoring.headline == "event":
        ones, others = _matches(reference, estimate, kept, scoring)
    else:
        ones, others = overlapping_pairs(reference, estimate)
    right, found = np.zeros(len(kept), bool), np.zeros(len(reference.file), bool)
    right[others], found[ones[kept[others]]] = True, True
    if kind.has_background:
        shared = np.minimum(reference.offset[ones], estimate.offset[others])
        shared -= np.maximum(reference.onset[ones], estimate.onset[others])
        right = 2 * np.bincount(others, shared, len(right)) > estimate.offset - estimate.onset
    found_at = np.full(len(found), -np.inf)
    np.maximum.at(found_at, ones, confidence[others])
    return Judged(estimate, confidence, kept, right, reference, found, found_at)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """By how much the share that is right differs from the mean confidence, over bins of equal width."""
    bins = (confidence * CALIBRATION_BINS).astype(np.intp).clip(0, CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(bins)) if len(bins) else np.nan


def _matches(reference: EventList, estimate: EventList, kept: np.ndarray, scoring: Scoring) -> tuple[np.ndarray, ...]:
    """Those that are kept choose first, so that their hits are those of the metrics."""
    partner = np.full(len(reference.file), -1)
    for candidates in map(np.flatnonzero, (kept, ~kept)):
        free = np.flatnonzero(partner < 0)
        matched = match_events(reference.subset(free), estimate.subset(candidates), scoring)
        partner[free[matched >= 0]] = candidates[matched[matched >= 0]]
    return np.flatnonzero(partner >= 0), partner[partner >= 0]
