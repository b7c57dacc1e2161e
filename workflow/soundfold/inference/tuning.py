"""Choosing decision settings on scores of audio that the model did not train on.

There is seldom much of that. So the search starts from what the training labels suggest, all classes
move together before any moves alone, and each step must gain more the fewer events there are.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.config.decision import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.progress import progress
from soundfold.core.recordings import Recording, reviewed_events
from soundfold.core.spans import length, parts_inside
from soundfold.inference.decisions import decide, file_scores, within
from soundfold.inference.operating_points import (
    BLIND,
    EVEN,
    LEVELS,
    LOG_ODDS,
    ONE_THRESHOLD,
    PROBABILITIES,
    START,
    Point,
    Tally,
    at_target,
    best_points,
)
from soundfold.inference.runs import events_with_peaks, frames_summed
from soundfold.io.tables import as_events
from soundfold.metrics.counts import EventList
from soundfold.metrics.events import count_events
from soundfold.metrics.segments import count_segments
from soundfold.models.scores import ScoreLayout
from soundfold.models.targets import count_frames, reviewed_rows

FACTORS = (0, 0.5, 2, 4)  # by which a smoothing, length or gap may change
SHARES_OF_A_LENGTH = (0, 0.125, 0.25, 0.5, 1)
LEAST_GAIN = 0.01
PASSES = 2
Shape = dict[str, float]  # decision settings, or factors for them


class Scored(NamedTuple):
    recording: Recording
    layout: ScoreLayout
    scores: np.ndarray  # [frames, classes of the layout]


class ClassScores:
    """One class's scores and references, and what any decision rule makes of them."""

    def __init__(self, label: str, scored: Sequence[Scored], scoring: Scoring) -> None:
        self.label, self.scoring = label, scoring
        self.columns = [
            (recording, layout._replace(classes=(label,)), scores[:, [layout.classes.index(label)]])
            for recording, layout, scores in scored
            if label in layout.classes and recording.reviewed_for(label)
        ]
        self.highest = [scores.max(initial=-np.inf) for _, _, scores in self.columns]
        self.hours = sum(length(recording.reviewed) for recording, _, _ in self.columns) / 3600
        references = [reviewed_events(each.seen_for([label]).events, each) for each, _, _ in self.columns]
        self.weak = np.array([each.weak for each, _, _ in self.columns], bool)
        self.tagged = self.weak & np.array(list(map(bool, references)), bool)
        self.reference = EventList.of(
            [() if weak else own for own, weak in zip(references, self.weak, strict=True)], [label]
        )

    def counts(self, rule_for: Callable[[Clock], Decision], peaks: Sequence[float | None]) -> np.ndarray:
        """[peaks, events and segments, hits and references and detections]. A file with tags counts once in both."""
        rows = []
        for file, ((recording, layout, scores), highest) in enumerate(zip(self.columns, self.highest, strict=True)):
            rule = rule_for(layout.clock)
            if rule.threshold is None or max(0, highest) * frames_summed(rule, layout.clock) > rule.threshold:
                spans = recording.spans_for(self.label)
                for onset, offset, height in events_with_peaks(scores, layout, rule):
                    rows += [(file, *part, height) for part in parts_inside(onset, offset, spans)]
        files, onsets, offsets, heights = np.array(rows).reshape(-1, 4).T
        files, by_number, result = files.astype(np.intp), {}, []
        for peak in peaks:
            kept = heights > (-np.inf if peak is None else peak)
            if (number := int(kept.sum())) not in by_number:
                timed, present = kept & ~self.weak[files], np.unique(files[kept & self.weak[files]])
                labels = np.zeros(timed.sum(), np.intp)
                found = EventList(files[timed], onsets[timed], offsets[timed], labels, self.reference.shape)
                tags = np.array([self.tagged[present].sum(), self.tagged.sum(), len(present)])
                both = (
                    count_events(self.reference, found, self.scoring),
                    count_segments(self.reference, found, seconds=self.scoring.segment_seconds),
                )
                by_number[number] = [tags + [part.sum() for part in counts[:3]] for counts in both]
            result.append(by_number[number])
        return np.array(result, np.float64)


def tune_events(
    training: Sequence[Recording],
    scored: Sequence[Scored],
    layout: ScoreLayout,
    rule: Decision,
    tuning: Tuning,
    scoring: Scoring,
) -> tuple[dict[str, Decision], list[str]]:
    """Each class's rule for a model with `layout`, and the classes for which the target could not be shown to hold."""
    classes = [ClassScores(label, scored, scoring) for label in layout.classes]
    shapes, steps = _suggested_shapes(training, layout.classes), LOG_ODDS if layout.log else PROBABILITIES
    # A threshold that the user set is meant for the sum that they set it for, and no peak may overrule it.
    fixed = {*tuning.fixed, *(("sum_seconds", "peak") if "threshold" in tuning.fixed else ())}

    def rule_at(label: str, factors: Shape, point: Point, clock: Clock) -> Decision:
        free: dict[str, float | None] = {key: value * factors.get(key, 1) for key, value in shapes[label].items()}
        free["peak"] = steps[point.peak] if point.peak > point.level else None
        shaped = rule.model_copy(update={key: value for key, value in free.items() if key not in fixed})
        threshold = rule.threshold if "threshold" in fixed else steps[point.level] * frames_summed(shaped, clock)
        return shaped.model_copy(update={"threshold": threshold})

    def counts(own: ClassScores, factors: Shape, level: int, peaks: Sequence[int]) -> np.ndarray:
        rules = {clock: rule_at(own.label, factors, Point(level, level), clock) for clock in clocks}
        heights = [rule.peak if "peak" in fixed else steps[peak] if peak > level else None for peak in peaks]
        return own.counts(rules.__getitem__, heights)

    def tallies(factors: Shape) -> list[Tally]:
        # Tags cannot say how far an event extends.
        untimed = not any(len(own.reference.file) for own in classes) and any(own.tagged.any() for own in classes)
        levels: Sequence[int] = [START.level] if "threshold" in fixed or untimed else LEVELS
        if one_threshold:
            return [
                Tally({at: counts(own, factors, at, range(at + 1)) for at in ONE_THRESHOLD}, own.hours)
                for own in classes
            ]
        return [
            Tally({level: counts(own, factors, level, range(len(steps))) for level in levels}, own.hours)
            for own in progress(classes, len(classes), "classes")
        ]

    def merit(factors: Shape) -> float:
        parts = (counts(own, factors, point.level, [point.peak]) for own, point in zip(classes, points, strict=True))
        return float(Tally.merit(sum(parts, np.zeros((1, 2, 3))), scoring)[0])

    clocks, factors = (
        {each.layout.clock for each in scored},
        dict.fromkeys(("sum_seconds", "min_gap", "min_length"), 1.0),
    )
    # Verdicts cannot show what a second, lower threshold would add to an event.
    one_threshold = all(each.round is not None and each.weak for each in training) and not (
        fixed & {"threshold", "peak"} or tuning.has_target
    )
    table = tallies(factors)
    points = best_points(table, scoring, EVEN if one_threshold else None)
    if events := sum(len(own.reference.file) for own in classes):
        choices = {key: FACTORS for key in factors if key not in fixed}
        if (better := _search(factors, choices, merit, LEAST_GAIN + 0.25 / math.sqrt(events))) != factors:
            factors, table = better, tallies(better)
            points = best_points(table, scoring)
    shown = [True] * len(classes)
    if tuning.has_target:
        points, shown = at_target(table, points, tuning, scoring)
    rules = {own.label: rule_at(own.label, factors, at, layout.clock) for own, at in zip(classes, points, strict=True)}
    return rules, [own.label for own, holds in zip(classes, shown, strict=True) if not holds]


def tune_tags(
    scored: Sequence[Scored], layout: ScoreLayout, rule: Decision, tuning: Tuning, scoring: Scoring
) -> tuple[dict[str, Decision], list[str]]:
    """As `tune_events`. A tag has one threshold, which is sought as an event's peak is."""
    if "threshold" in tuning.fixed:
        return dict.fromkeys(layout.classes, rule), []
    steps = LOG_ODDS if layout.log else PROBABILITIES
    counts = np.zeros((len(layout.classes), len(steps), 2, 3))
    for recording, own, scores in scored:
        known, tags = (
            np.array(list(map(recording.reviewed_for, own.classes))),
            {each.label for each in recording.events},
        )
        found = file_scores(reviewed_rows(scores, recording, own.clock), own, rule)[:, None] > np.array(steps)
        true = np.broadcast_to(np.array([label in tags for label in own.classes])[:, None], found.shape)
        rows = [layout.classes.index(label) for label in own.classes]
        counts[rows] += (np.stack([true & found, true, found], axis=2) & known[:, None, None])[:, :, None]
    table, shown = [Tally({0: own}, 0) for own in counts], [True] * len(counts)
    points = best_points(table, scoring, BLIND._replace(level=0))
    if tuning.has_target:
        points, shown = at_target(table, points, tuning, scoring)
    rules = {
        label: rule.model_copy(update={"threshold": steps[point.peak]})
        for label, point in zip(layout.classes, points, strict=True)
    }
    return rules, [label for label, holds in zip(layout.classes, shown, strict=True) if not holds]


def tune_segments(training: Sequence[Recording], scored: Sequence[Scored], rule: Decision, tuning: Tuning) -> Decision:
    """For the best frame accuracy."""
    lengths = [event.offset - event.onset for recording in training for event in recording.events]
    usual = statistics.median(lengths or [1.0])

    def as_rule(shape: Shape) -> Decision:
        return rule.model_copy(update={key: value for key, value in shape.items() if key not in tuning.fixed})

    def accuracy(shape: Shape) -> float:
        right = frames = 0
        for recording, layout, scores in scored:
            rules = [as_rule(shape)] * len(layout.classes)
            found = as_events(within(decide([scores], layout, rules), (0.0, recording.audio.seconds)))
            counts, _ = count_frames(recording, found, layout.probabilities(scores), layout.classes, layout.clock)
            right, frames = right + counts.hits.sum(), frames + counts.references.sum()
        return right / max(1, frames)

    choices = {
        "sum_seconds": [usual * share for share in SHARES_OF_A_LENGTH],
        "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    }
    # The frames of one recording err together, so it is the recordings that count as trials.
    gain = LEAST_GAIN + 0.05 / max(1, len(scored))
    return as_rule(
        _search({"sum_seconds": usual / 4, "median_seconds": 0.0, "threshold": 0.5}, choices, accuracy, gain)
    )


def _search(
    start: Shape, choices: Mapping[str, Sequence[float]], merit: Callable[[Shape], float], gain: float
) -> Shape:
    """One setting at a time. Of the values that are about as good as the best, the one nearest the current wins."""
    best = start
    for _ in range(PASSES):
        before = best
        for key, values in choices.items():
            merits = {value: merit(best | {key: value}) for value in {best[key], *values}}
            if max(merits.values()) > merits[best[key]] + gain:
                good = [value for value in merits if merits[value] >= max(merits.values()) - gain / 4]
                best = best | {key: min((abs(value - best[key]), value) for value in good)[1]}
        if best == before:
            break
    return best


def _suggested_shapes(recordings: Sequence[Recording], classes: Sequence[str]) -> dict[str, Shape]:
    """A smoothing, shortest length and widest gap that leave nearly all of each class's labels as they are."""
    lengths, gaps = defaultdict(list), defaultdict(list)
    for recording in recordings:
        ends: dict[str, float] = {}
        for onset, offset, label in sorted(recording.timed_events):
            if offset > onset:
                lengths[label].append(offset - onset)
            if label in ends:
                gaps[label].append(max(0.0, onset - ends[label]))
            ends[label] = offset
    shapes = {}
    for label in classes:
        usual = statistics.median(lengths[label] or [1.0])
        widest_gap = min(usual, _low(gaps[label]) / 2) if gaps[label] else usual
        shapes[label] = {
            "sum_seconds": min(usual / 4, widest_gap),
            "median_seconds": 0.0,
            "min_length": min(_low(lengths[label] or [0.0]) / 2, usual / 4),
            "min_gap": widest_gap / 2,
        }
    return shapes


def _low(values: Sequence[float]) -> float:
    return float(np.quantile(values, 0.1))
