"""Choosing each class's two thresholds from a table of what every pair of them finds.

The level says how far an event extends, and the peak whether it is kept. Raising the level instead would
cut events into pieces, and can lower precision; raising the peak only drops the weakest.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from soundfold.config.decision import Tuning
from soundfold.config.task import Scoring

# The steps that a threshold can take, for models that give probabilities and for those that give log-odds.
PROBABILITIES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.997, 0.999)
LOG_ODDS = (-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48)
LEVELS = (0, 1, 3, 4, 5, 6, 8, 11, 13)  # the steps that the level takes
# In F, over the root of the number of events: what a step must gain for all classes, and for one alone.
SHARED_STEP_COST, OWN_STEP_COST = 0.025, 0.12
ERROR_WEIGHT = 0.2
CONFIDENCE = 0.95
EVENTS, SEGMENTS = 0, 1
HITS, REFERENCES, DETECTIONS = 0, 1, 2


class Point(NamedTuple):
    """Two steps. A peak at the level asks nothing more."""

    level: int
    peak: int


# Validation data sounds like the training data, and so shows too few false alarms. Where it is indifferent, be strict.
START = Point(PROBABILITIES.index(0.4), PROBABILITIES.index(0.8))
BLIND = Point(START.level, PROBABILITIES.index(0.5))
EVEN, ONE_THRESHOLD = Point(BLIND.peak, BLIND.peak), range(3, 12)  # without a peak: the start, and the steps
FEWEST_EVENTS = 8  # to show whether the strict start finds them; else the search starts BLIND


class Tally(NamedTuple):
    """What one class scores at each point."""

    counts: dict[int, np.ndarray]  # by level: [peaks, events and segments, hits and references and detections]
    hours: float

    @staticmethod
    def merit(counts: np.ndarray, scoring: Scoring) -> np.ndarray:
        """F less a part of the error rate: for F alone, a weak model does best with far more false alarms than hits.

        The headline resolution counts most. The other steadies it, as it does not hinge on the same few boundaries.
        """
        hits, references, detections = np.moveaxis(counts, -1, 0)
        f1 = 2 * hits / np.maximum(1, references + detections)
        error_rate = (references + detections - 2 * hits) / np.maximum(1, references)
        return (f1 - ERROR_WEIGHT * error_rate) @ ([0.6, 0.4] if scoring.headline == "event" else [0.2, 0.8])

    @property
    def events(self) -> int:
        """The number of reference events."""
        return int(next(iter(self.counts.values()))[0, EVENTS, REFERENCES])

    @property
    def points(self) -> list[Point]:
        """Every pair of a threshold and a peak that was counted."""
        return [Point(level, peak) for level, rows in self.counts.items() for peak in range(level, len(rows))]

    def at(self, point: Point) -> np.ndarray:
        """The counts at one of them."""
        return self.counts[point.level][point.peak]


def best_points(tallies: Sequence[Tally], scoring: Scoring, start: Point | None = None) -> list[Point]:
    """For the best F: one point for all classes, from which a class departs only on evidence of its own."""

    def best(tally: Tally, start: Point, step_cost: float) -> Point:
        def worth(point: Point) -> float:
            steps = abs(point.level - start.level) + abs(point.peak - start.peak)
            return float(Tally.merit(tally.at(point), scoring)) - step_cost * steps / math.sqrt(tally.events)

        return max(tally.points, key=worth) if tally.events else start

    pooled = _pooled(tallies)
    shared = best(pooled, start or (START if pooled.events >= FEWEST_EVENTS else BLIND), SHARED_STEP_COST)
    return [best(tally, shared, OWN_STEP_COST) for tally in tallies]


def at_target(
    tallies: Sequence[Tally], ordinary: Sequence[Point], target: Tuning, scoring: Scoring
) -> tuple[list[Point], list[bool]]:
    """For each class the best recall at which the target is shown to hold, and whether there is such a point.

    Where there is none, the class keeps its `ordinary` level and gets a higher peak: as high as its own counts
    ask for, and as those of all classes together do.
    """
    from scipy.special import betaincinv, gammaincinv

    headline = EVENTS if scoring.headline == "event" else SEGMENTS

    def least_precision(counts: np.ndarray) -> float:
        hits, _, detections = counts[headline]
        return float(betaincinv(hits, detections - hits + 1, 1 - CONFIDENCE)) if hits else 0.0

    def holds(counts: np.ndarray, hours: float, *, surely: bool) -> bool:
        hits, _, detections = counts[headline]
        false_alarms = counts[EVENTS, DETECTIONS] - counts[EVENTS, HITS]
        precision = least_precision(counts) if surely else hits / max(1, detections)
        most = gammaincinv(false_alarms + 1, CONFIDENCE) if surely else false_alarms
        quiet = target.false_alarms_per_hour is None or most <= target.false_alarms_per_hour * hours
        return bool(hits and quiet and precision >= (target.precision or 0))

    def stricter(rows: np.ndarray, hours: float, lowest: int) -> int:
        """The peak, from `lowest` up, that seems to meet the target or comes nearest. Among equals, the highest."""
        finding = [peak for peak in range(lowest, len(rows)) if rows[peak, headline, HITS]]
        if target.precision is not None and finding:
            # Past the surest precision, a better one rests on a few lucky detections.
            higher = [peak for peak in finding if peak > lowest] or finding
            surest = max(higher, key=lambda peak: (least_precision(rows[peak]), peak))
            finding = [peak for peak in finding if peak <= surest or target.false_alarms_per_hour is not None]
        meeting = [peak for peak in finding if holds(rows[peak], hours, surely=False)]
        nearest = max([*finding, min(lowest + 1, len(rows) - 1)])
        return max(meeting, key=lambda peak: (rows[peak, headline, HITS], peak), default=nearest)

    def preference(tally: Tally, level: int, point: Point) -> tuple[float, ...]:
        hits, _, detections = tally.at(point)[headline]
        return hits, -detections, -abs(point.level - level), point.peak

    together = np.sum([tally.counts[point.level] for tally, point in zip(tallies, ordinary, strict=True)], axis=0)
    shared = stricter(together, sum(tally.hours for tally in tallies), min(point.peak for point in ordinary))
    points, shown = [], []
    for tally, (level, peak) in zip(tallies, ordinary, strict=True):
        sure = [point for point in tally.points if holds(tally.at(point), tally.hours, surely=True)]
        fallback = Point(level, max(shared, stricter(tally.counts[level], tally.hours, peak)))
        points.append(max(sure, key=partial(preference, tally, level), default=fallback))
        shown.append(bool(sure))
    return points, shown


def _pooled(tallies: Sequence[Tally]) -> Tally:
    counts = {level: np.sum([tally.counts[level] for tally in tallies], axis=0) for level in tallies[0].counts}
    return Tally(counts, sum(tally.hours for tally in tallies))
