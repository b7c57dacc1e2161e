"""The polyphonic sound detection score (Bilen and others, 2020), over all thresholds (Ebbers and others, 2022)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soundfold.metrics.counts import ranges

SLACK = 5e-7  # seconds; sed_scores_eval compares lengths at six decimals
FRAMES_AT_ONCE, PAIRS_AT_ONCE = 2**15, 2**20


class Scenario(NamedTuple):
    detection_share: float  # of a detection that must lie in events of its class, or it is a false one
    event_share: float  # of an event that such detections must cover
    cross_share: float = 0  # of a false detection that must lie in another class to be a cross-trigger
    cross_cost: float = 0
    spread_cost: float = 1
    most_false_per_hour: float = 100


SCENARIOS = {"psds1": Scenario(0.7, 0.7), "psds2": Scenario(0.1, 0.1, 0.3, 0.5)}


class Track(NamedTuple):
    """One class's scores over one stretch of audio."""

    scores: np.ndarray  # [frames]
    edges: np.ndarray  # [frames + 1], in seconds
    events: ArrayLike  # [events, 3], of every class: onset, offset, class index


class Curve(NamedTuple):
    false_per_hour: np.ndarray  # rising
    recall: np.ndarray  # the best at that rate or below


class Sweep:
    """Every detection that any threshold gives for one class, with the tracks end to end on one time line."""

    def __init__(self, tracks: Sequence[Track], label: int) -> None:
        self.label = label
        starts = np.cumsum([0, *(track.edges[-1] - track.edges[0] for track in tracks)])
        self.hours, self.starts = starts[-1] / 3600, starts
        shifts = [start - track.edges[0] for start, track in zip(starts, tracks, strict=False)]
        # A frame of no length that is below every threshold parts the tracks.
        scores = np.concatenate([np.append(track.scores, np.float32(-np.inf)) for track in tracks])
        edges = np.concatenate([track.edges + shift for track, shift in zip(tracks, shifts, strict=True)])
        # A level is a score's rank, so that one sort serves every scenario. That of the parting frames is 0.
        distinct, levels = np.unique(scores, return_inverse=True)
        self.levels = len(distinct)
        first, stop, self.top, self.bottom = _runs_at_all_levels(levels.astype(np.int32))
        self.onset, self.offset = edges[first], edges[stop]
        events = np.concatenate(
            [
                np.reshape(track.events, (-1, 3)) + np.array([shift, shift, 0])
                for track, shift in zip(tracks, shifts, strict=True)
            ]
        )
        # Each class's events lie on a time line of their own, one after another, so that one call serves them all.
        events, self.period = events[events[:, 1] > events[:, 0]], starts[-1] + 1
        events[:, :2] += self.period * events[:, 2:]
        self.events = _joined(events[np.argsort(events[:, 0], kind="stable")])

    def curve(self, scenario: Scenario) -> Curve | None:
        """None for a class without events."""
        own = self.events[self.events[:, 2] == self.label, :2] - self.period * self.label
        if not len(own):
            return None
        lengths = self.offset - self.onset
        true = _overlap(own, self.onset, self.offset) >= scenario.detection_share * lengths - SLACK
        cost = ~true / self.hours
        if scenario.cross_cost:
            cost[~true] += scenario.cross_cost * self._cross_rates(np.flatnonzero(~true), scenario.cross_share)

        def falling(levels: np.ndarray, steps: np.ndarray) -> np.ndarray:
            """The sum of the steps so far, as the threshold falls past each level but 0."""
            return np.bincount(levels, steps, self.levels)[:0:-1].cumsum()

        rate = falling(self.top, cost) - falling(self.bottom, cost)
        recall = falling(*self._hit_steps(own, true, scenario.event_share)) / len(own)
        usable = rate <= scenario.most_false_per_hour + SLACK
        order = np.argsort(rate[usable])
        return Curve(
            np.append(0, rate[usable][order].clip(0, scenario.most_false_per_hour)),
            np.maximum.accumulate(np.append(0, recall[usable][order])),
        )

    def _cross_rates(self, runs: np.ndarray, share: float) -> np.ndarray:
        """What each run adds to the mean rate of cross-triggers. It meets only the classes that its track holds."""
        others, rates = self.events[self.events[:, 2] != self.label], np.zeros(len(runs))
        labels, times = others[:, 2].astype(np.intp), others[:, :2] - self.period * others[:, 2:]
        hours, onset, offset = np.bincount(labels, np.diff(times)[:, 0]) / 3600, self.onset[runs], self.offset[runs]
        tracks = np.searchsorted(self.starts, times.mean(axis=1), "right") - 1
        held, tracks = np.divmod(np.unique(labels * len(self.starts) + tracks), len(self.starts))
        bounds = np.searchsorted(onset, np.append(self.starts, np.inf) - SLACK)
        batches = np.cumsum(bounds[tracks + 1] - bounds[tracks]) // PAIRS_AT_ONCE
        for some in np.split(np.arange(len(tracks)), np.flatnonzero(np.diff(batches)) + 1) if len(others) else ():
            run, owner = ranges(bounds[tracks[some]], bounds[tracks[some] + 1])
            label = held[some][owner]
            inside = _overlap(others[:, :2], onset[run] + self.period * label, offset[run] + self.period * label)
            rates += np.bincount(run, (inside >= share * (offset - onset)[run] - SLACK) / hours[label], len(runs))
        return rates / max(1, int(np.count_nonzero(hours)))

    def _hit_steps(self, events: np.ndarray, true: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The levels at which an event comes to be covered (+1) or stops being so (-1), as the threshold falls."""
        onset, offset, top, bottom = (values[true] for values in (self.onset, self.offset, self.top, self.bottom))
        event, run = ranges(np.searchsorted(events[:, 1], onset, "right"), np.searchsorted(events[:, 0], offset))
        covered = np.minimum(offset[run], events[event, 1]) - np.maximum(onset[run], events[event, 0])
        event, levels, changes = np.tile(event, 2), np.append(top[run], bottom[run]), np.append(covered, -covered)
        order = np.argsort(event * self.levels - levels, kind="stable")
        # Each event's changes add up to nothing, so one running sum serves them all.
        enough = np.cumsum(changes[order]) >= np.maximum(share * np.diff(events)[event[order], 0] - SLACK, SLACK)
        return levels[order], np.diff(enough.astype(np.intp), prepend=0)


def psds(curves: Sequence[Curve | None], scenario: Scenario) -> float:
    """The polyphonic sound detection score, from each class's curve. NaN if no class has one."""
    present = [curve for curve in curves if curve]
    if not present:
        return np.nan
    rates = np.unique(np.concatenate([curve.false_per_hour for curve in present]))
    recalls = np.stack([curve.recall[np.searchsorted(curve.false_per_hour, rates, "right") - 1] for curve in present])
    effective = (recalls.mean(axis=0) - scenario.spread_cost * recalls.std(axis=0)).clip(0)
    return float(effective @ np.diff(rates, append=scenario.most_false_per_hour) / scenario.most_false_per_hour)


def _joined(events: np.ndarray) -> np.ndarray:
    """Sorted events with those that overlap as one, as the score is defined only for those that are apart."""
    reached = np.maximum.accumulate(events[:, 1])
    firsts = np.flatnonzero(events[:, 0] >= np.append(-np.inf, reached[:-1]) - SLACK)
    lasts = np.append(firsts[1:], len(events))[: len(firsts)] - 1
    return np.column_stack([events[firsts, 0], reached[lasts], events[firsts, 2]])


def _overlap(events: np.ndarray, onset: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """How much of each span lies in `events`, which are sorted and apart."""
    lengths = events[:, 1] - events[:, 0]
    passed = np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], axis=1).ravel()
    return np.interp(offset, events.ravel(), passed) - np.interp(onset, events.ravel(), passed)


def _runs_at_all_levels(levels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each run's first frame, the frame past its last, and the levels between which it is a run of its own."""
    parts, start, ends = [], 0, np.flatnonzero(levels == 0) + 1
    longest = int(np.diff(ends, prepend=0).max())
    while start < len(levels):
        stop = ends[min(len(ends) - 1, int(np.searchsorted(ends, start + FRAMES_AT_ONCE)))]
        some = np.pad(levels[start:stop], (1, 0))
        frames, reach = np.flatnonzero(some), min(longest, len(some))
        after = _next_lower(some, frames, reach)
        before = len(some) - 1 - _next_lower(some[::-1], len(some) - 1 - frames, reach)
        one = np.unique(before * len(some) + after, return_index=True)[1]  # equal frames give the same run
        before, after = before[one], after[one]
        parts.append((before + start, after - 1 + start, some[frames[one]], np.maximum(some[before], some[after])))
        start = stop
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _next_lower(values: np.ndarray, frames: np.ndarray, longest: int) -> np.ndarray:
    """By ever shorter jumps over stretches whose least value is not lower."""
    least = [values]
    while (span := 2 ** (len(least) - 1)) * 2 <= longest:
        least.append(np.minimum(least[-1], np.pad(least[-1][span:], (0, span))))
    own, reached = values[frames], frames + 1
    for level in reversed(range(len(least))):
        reached += (least[level][reached] >= own) << level
    return reached
