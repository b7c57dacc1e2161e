"""The sample rate, hop and tolerances that suit a set of recordings."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from soundfold.core.recordings import Recording
from soundfold.core.spans import length

HOPS_MS = (2000, 1000, 500, 200, 100, 50, 20, 10, 5, 2.5, 1, 0.5, 0.25, 0.1)
USUAL_HOP_MS = 20
SHORTEST_HOP_SAMPLES = 16
STRAY_SHARE = 0.1  # of a class's time, which may have a lower rate without limiting the band
FLAT_BAND = 0.9  # of half the rate. Above it each recorder's and resampler's filter falls off in a way of its own
FRAMES_IN_AN_EVENT = 8
ROUND_SECONDS = (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)


class Resolution(NamedTuple):
    sample_rate: int
    hop_ms: float
    collar: float
    segment_seconds: float
    shortest: float  # the median length of the class with the shortest events


def usual_rate(recordings: Sequence[Recording]) -> int:
    """The sample rate with the most hours."""
    seconds: dict[int, float] = defaultdict(float)
    for recording in recordings:
        seconds[recording.audio.rate] += recording.audio.seconds
    return max(seconds, key=lambda rate: (seconds[rate], rate))


class Band(NamedTuple):
    rate: int
    high_hz: float


def common_band(recordings: Sequence[Recording]) -> Band | None:
    """The band that all classes have, if the recordings differ in sample rate."""
    if len({recording.audio.rate for recording in recordings}) < 2:
        return None
    seconds: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for recording in recordings:
        # Recordings without events count as a class, as their rate could give the background away.
        for label in {event.label for event in recording.events} or {""}:
            seconds[label][recording.audio.rate] += length(recording.reviewed)
    rate = min(_lowest_rate(own) for own in seconds.values())
    return Band(rate, FLAT_BAND * rate / 2)


def _lowest_rate(seconds: dict[int, float]) -> int:
    rates = sorted(seconds)
    reached = itertools.accumulate(seconds[rate] for rate in rates)
    return next(rate for rate, own in zip(rates, reached, strict=True) if own >= STRAY_SHARE * sum(seconds.values()))


def resolution(recordings: Sequence[Recording], rate: int | None = None) -> Resolution:
    """DCASE's settings for long events, and finer ones in step with shorter events."""
    lengths = defaultdict(list)
    for recording in recordings:
        for onset, offset, label in recording.timed_events:
            if offset > onset:
                lengths[label].append(offset - onset)
    typical = [statistics.median(own) for own in lengths.values()] or [0.2]  # points and tags have no length
    shortest, rate = min(typical), rate or usual_rate(recordings)
    finest = next((hop for hop in reversed(HOPS_MS) if hop * rate >= 1000 * SHORTEST_HOP_SAMPLES), HOPS_MS[0])
    fitting = (hop for hop in HOPS_MS if hop <= USUAL_HOP_MS and hop * FRAMES_IN_AN_EVENT <= shortest * 1000)
    hop = max(finest, next(fitting, finest))
    usual = statistics.median(typical)
    collar = max(min(0.5, _rounded(0.7 * usual)), 2 * hop / 1000)
    return Resolution(rate, hop, collar, _rounded(2 * usual), shortest)


def _rounded(seconds: float) -> float:
    return next((step for step in ROUND_SECONDS if step <= seconds), ROUND_SECONDS[-1])
