"""From a stream of frame scores to the runs of frames in which each class is on."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.config.decision import Decision
from soundfold.core.clock import SLACK, Clock
from soundfold.core.streams import locally
from soundfold.core.turns import piled
from soundfold.models.scores import ScoreLayout


class Run(NamedTuple):
    start: int
    stop: int
    total: float  # the sum of its frames' probabilities
    frames: int
    peak: float  # its highest score, as a mean over the rule's sum_seconds

    @property
    def mean(self) -> float:
        """Of its frames' probabilities."""
        return self.total / self.frames


def events_with_peaks(scores: np.ndarray, layout: ScoreLayout, rule: Decision) -> list[tuple[float, float, float]]:
    """The onset, offset and peak of one class's events, whatever peak the rule asks for."""
    return [(onset, offset, run.peak) for onset, offset, run in class_runs([scores], layout, [rule])[0]]


def frames_summed(rule: Decision, clock: Clock) -> int:
    """The width of the rule's sliding sum."""
    return _width(rule.sum_seconds, clock)


def class_runs(
    blocks: Iterable[np.ndarray], layout: ScoreLayout, rules: Sequence[Decision]
) -> list[list[tuple[float, float, Run]]]:
    """Each class's runs of active frames, with their onsets and offsets."""
    clock = layout.clock
    groups = piled(
        range(len(rules)), lambda column: _widths(rules[column].sum_seconds, rules[column].median_seconds, clock)
    )
    reach = max(map(sum, groups))
    thresholds = np.array([math.nan if rule.threshold is None else rule.threshold for rule in rules])

    def marked(scores: np.ndarray) -> np.ndarray:
        """[frames, classes, 2]: the probability where a class is active, else NaN; and the mean score."""
        if layout.kind.exclusive:
            active, means = _winners(scores, layout, rules[0]), scores
        else:
            active, means = np.empty(scores.shape, bool), np.empty(scores.shape)
            for (summed, median), own in groups.items():
                active[:, own], means[:, own] = _events_on(scores[:, own], layout, thresholds[own], summed, median)
        return np.stack([np.where(active, layout.probabilities(scores), np.nan), means], axis=2)

    runs, count = _runs(locally(blocks, marked, reach=reach), len(layout.classes))
    return [
        [
            (clock.time(run.start) if run.start else 0.0, clock.time(run.stop) if run.stop < count else math.inf, run)
            for run in (_tidied(own, rule, clock) if own else ())
        ]
        for rule, own in zip(rules, runs, strict=True)
    ]


def _events_on(
    scores: np.ndarray, layout: ScoreLayout, thresholds: np.ndarray, frames: int, median: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where the sum over `frames` passes each class's threshold in most of the median's window; and the mean score."""
    summed, even_odds = sliding_sum(scores, frames), 0 if layout.log else 0.5 * frames
    active = summed > np.where(np.isnan(thresholds), even_odds, thresholds).astype(summed.dtype)
    return active if median == 1 else sliding_sum(active, median) > median // 2, summed / frames


def smoothed(scores: np.ndarray, layout: ScoreLayout, rule: Decision) -> np.ndarray:
    """One class's scores after the rule's sum and median, for each frame: what every threshold would cut."""
    width = _width(rule.sum_seconds, layout.clock)
    values = (sliding_sum(scores, width) / width).astype(np.float32)
    if (width := _width(rule.median_seconds, layout.clock) | 1) == 1:
        return values
    outside = np.finfo(np.float32).min if layout.log else 0
    return scipy.ndimage.median_filter(np.pad(values, width, constant_values=outside), width)[width:-width]


def sliding_sum(values: np.ndarray, width: int) -> np.ndarray:
    """Centred, with zeros outside. An even window holds one more frame before the centre than after."""
    if width == 1:
        return values
    sums = width * scipy.ndimage.uniform_filter1d(values.astype(np.float64), width, axis=0, mode="constant")
    return sums.round() if values.dtype == bool else sums


@lru_cache(4096)
def _widths(sum_seconds: float, median_seconds: float, clock: Clock) -> tuple[int, int]:
    return _width(sum_seconds, clock), _width(median_seconds, clock) | 1


def _width(seconds: float, clock: Clock) -> int:
    return max(1, round(clock.frames_in(seconds)))


def _winners(scores: np.ndarray, layout: ScoreLayout, rule: Decision) -> np.ndarray:
    summed = sliding_sum(scores, _width(rule.sum_seconds, layout.clock))
    winners = summed.argmax(axis=1)
    if rule.threshold is not None:
        shares = scipy.special.softmax(summed, axis=1) if layout.log else summed / summed.sum(axis=1, keepdims=True)
        winners = np.where(1 - shares[:, 0] > rule.threshold, 1 + summed[:, 1:].argmax(axis=1), 0)
    one_hot = np.eye(scores.shape[1], dtype=bool)
    return one_hot[sliding_sum(one_hot[winners], _width(rule.median_seconds, layout.clock) | 1).argmax(axis=1)]


def _runs(blocks: Iterable[np.ndarray], classes: int) -> tuple[list[list[Run]], int]:
    """Each column's stretches of values other than NaN, joined across blocks; and the number of frames."""
    runs: list[list[Run]] = [[] for _ in range(classes)]
    reached = 0
    for block in blocks:
        active = ~np.isnan(block[..., 0])
        for column in np.flatnonzero(active.any(axis=0)):
            own, edges = runs[column], np.flatnonzero(np.diff(active[:, column], prepend=False, append=False))
            evidence = np.add.reduceat(np.append(block[:, column, 0], 0.0), edges)[::2].tolist()
            peaks = np.maximum.reduceat(np.append(block[:, column, 1], 0.0), edges)[::2].tolist()
            bounds = (edges.reshape(-1, 2) + reached).tolist()
            for (start, stop), total, peak in zip(bounds, evidence, peaks, strict=True):
                run = Run(start, stop, total, stop - start, peak)
                own.append(_joined(own.pop(), run) if own and own[-1].stop == start else run)
        reached += len(block)
    return runs, reached


def _tidied(runs: list[Run], rule: Decision, clock: Clock) -> Iterator[Run]:
    """Short events go first; then short gaps are closed."""
    shortest, widest = clock.frames_in(rule.min_length) - SLACK, clock.frames_in(rule.min_gap) + SLACK
    held = None
    for run in runs:
        if run.frames < shortest:
            continue
        if held and run.start - held.stop <= widest:
            run = _joined(held, run)
        elif held:
            yield held
        held = run
    if held:
        yield held


def _joined(first: Run, second: Run) -> Run:
    total, frames = first.total + second.total, first.frames + second.frames
    return Run(first.start, second.stop, total, frames, max(first.peak, second.peak))
