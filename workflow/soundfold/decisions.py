"""From a stream of frame scores to a clip's label, to events or to segments."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.config.system import Decision
from soundfold.features.clock import SLACK, Clock
from soundfold.features.streams import locally
from soundfold.models.probability import Scale, log_sum_exp


class Detection(NamedTuple):
    onset: float
    offset: float
    label: str
    confidence: float  # the mean probability of the label over its frames


class Run(NamedTuple):
    start: int
    stop: int
    evidence: float  # the sum of its frames' probabilities
    frames: int
    peak: float  # its highest score, as a mean over the rule's sum_seconds


def decide(blocks: Iterable[np.ndarray], scale: Scale, rules: Sequence[Decision]) -> list[Detection]:
    """`rules` has one for each class; clips and segments, whose classes compete, use the first.

    The background of segments is left blank. What lasts to the last frame gets an infinite offset,
    for `within` to cut.
    """
    if scale.kind == "clips":
        return [_vote(blocks, scale, rules[0])]
    detections = []
    for label, rule, own in list(zip(scale.classes, rules, _spans(blocks, scale, rules), strict=True))[
        scale.kind == "segments" :
    ]:
        detections += [
            Detection(onset, offset, label, run.evidence / run.frames)
            for onset, offset, run in own
            if rule.peak is None or run.peak > rule.peak
        ]
    return sorted(detections)


def events_with_peaks(scores: np.ndarray, scale: Scale, rule: Decision) -> list[tuple[float, float, float]]:
    """The onset, offset and peak of one class's events, whatever peak the rule asks for."""
    return [(onset, offset, run.peak) for onset, offset, run in _spans([scores], scale, [rule])[0]]


def frames_summed(rule: Decision, clock: Clock) -> int:
    return _width(rule.sum_seconds, clock)


def _spans(
    blocks: Iterable[np.ndarray], scale: Scale, rules: Sequence[Decision]
) -> list[list[tuple[float, float, Run]]]:
    """Each class's runs of active frames, with their onsets and offsets."""
    clock = scale.clock
    reach = max(frames_summed(rule, clock) + _width(rule.median_seconds, clock) for rule in rules)

    def marked(scores: np.ndarray) -> np.ndarray:
        """[frames, classes, 2]: the probability where a class is active, else NaN; and the mean score."""
        if scale.kind == "segments":
            active, means = _winners(scores, scale, rules[0]), scores
        else:
            columns = [_events_on(column, scale, rule) for column, rule in zip(scores.T, rules, strict=True)]
            active, means = (np.stack(part, axis=1) for part in zip(*columns, strict=True))
        return np.stack([np.where(active, scale.probabilities(scores), np.nan), means], axis=2)

    runs, count = _runs(locally(blocks, marked, reach=reach), len(scale.classes))
    return [
        [
            (clock.time(run.start) if run.start else 0.0, clock.time(run.stop) if run.stop < count else math.inf, run)
            for run in _tidied(own, rule, clock)
        ]
        for rule, own in zip(rules, runs, strict=True)
    ]


def within(detections: Iterable[Detection], span: tuple[float, float]) -> list[Detection]:
    cut = (
        Detection(max(onset, span[0]), min(offset, span[1]), label, confidence)
        for onset, offset, label, confidence in detections
    )
    return [detection for detection in cut if detection.onset < detection.offset]


def _events_on(scores: np.ndarray, scale: Scale, rule: Decision) -> tuple[np.ndarray, np.ndarray]:
    """Where one class's summed score passes the threshold in most of the median's window; and its mean score."""
    frames = frames_summed(rule, scale.clock)
    summed, even_odds = sliding_sum(scores, frames), 0 if scale.log else 0.5 * frames
    active = summed > (even_odds if rule.threshold is None else rule.threshold)
    width = _width(rule.median_seconds, scale.clock) | 1
    return active if width == 1 else sliding_sum(active, width) > width // 2, summed / frames


def smoothed(scores: np.ndarray, scale: Scale, rule: Decision) -> np.ndarray:
    """One class's scores after the rule's sum and median, for each frame: what every threshold would cut."""
    width = _width(rule.sum_seconds, scale.clock)
    values = (sliding_sum(scores, width) / width).astype(np.float32)
    if (width := _width(rule.median_seconds, scale.clock) | 1) == 1:
        return values
    padded = np.pad(values, width // 2, constant_values=np.finfo(np.float32).min if scale.log else 0)
    windows, step = np.lib.stride_tricks.sliding_window_view(padded, width), max(1, 2**20 // width)
    return np.concatenate([np.sort(windows[at : at + step])[:, width // 2] for at in range(0, len(values), step)])


def sliding_sum(values: np.ndarray, width: int) -> np.ndarray:
    """Centred, with zeros outside. An even window holds one more frame before the centre than after."""
    if width == 1:
        return values
    totals = np.zeros((len(values) + width, *values.shape[1:]))
    totals[width // 2 + 1 :][: len(values)] = values
    np.cumsum(totals, axis=0, out=totals)
    return totals[width:] - totals[:-width]


def _width(seconds: float, clock: Clock) -> int:
    return max(1, round(clock.frames_in(seconds)))


def _vote(blocks: Iterable[np.ndarray], scale: Scale, rule: Decision) -> Detection:
    votes, sums, evidence = np.zeros((3, len(scale.classes)))
    for block in blocks:
        votes += np.bincount(block.argmax(axis=1), minlength=len(votes))
        sums += block.sum(axis=0, dtype=np.float64)
        evidence += scale.probabilities(block).sum(axis=0, dtype=np.float64)
    winner = int(np.argmax(votes if rule.vote == "majority" else sums))
    return Detection(0.0, math.inf, scale.classes[winner], float(evidence[winner] / max(1, votes.sum())))


def _winners(scores: np.ndarray, scale: Scale, rule: Decision) -> np.ndarray:
    summed = sliding_sum(scores, _width(rule.sum_seconds, scale.clock))
    winners = summed.argmax(axis=1)
    if rule.threshold is not None:
        shares = (
            np.exp(summed - log_sum_exp(summed)[:, None]) if scale.log else summed / summed.sum(axis=1, keepdims=True)
        )
        winners = np.where(1 - shares[:, 0] > rule.threshold, 1 + summed[:, 1:].argmax(axis=1), 0)
    one_hot = np.eye(scores.shape[1], dtype=bool)
    return one_hot[sliding_sum(one_hot[winners], _width(rule.median_seconds, scale.clock) | 1).argmax(axis=1)]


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
    evidence, frames = first.evidence + second.evidence, first.frames + second.frames
    return Run(first.start, second.stop, evidence, frames, max(first.peak, second.peak))
