"""The sample rate, hop and tolerances that suit a set of recordings."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from soundfold.config.base import explained
from soundfold.config.features import Features
from soundfold.data.catalogue import Recording
from soundfold.data.spans import length

HOPS_MS = (2000, 1000, 500, 200, 100, 50, 20, 10, 5, 2.5, 1, 0.5, 0.25, 0.1)
USUAL_HOP_MS = 20
SHORTEST_HOP_SAMPLES = 16
STRAY_SHARE = 0.1  # of a class's time, which may have a lower rate without limiting the band
FLAT_BAND = 0.9  # of half the rate. Above it each recorder's and resampler's filter falls off in a way of its own
FRAMES_IN_AN_EVENT = 8
SHORTEST_WINDOW_SAMPLES = 128
ROUND_SECONDS = (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)


class Resolution(NamedTuple):
    sample_rate: int
    hop_ms: float
    collar: float
    segment_seconds: float
    shortest: float  # the median length of the class with the shortest events


def usual_rate(recordings: Sequence[Recording]) -> int:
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


def within_common_band(features: Features, recordings: Sequence[Recording], *, free_rate: bool) -> Features:
    """Without the band that only some classes have, unless the user has set `high_hz`."""
    given, band = features.model_dump(include=features.model_fields_set), common_band(recordings)
    if not band or "high_hz" in given:
        return features
    rate = given.get("sample_rate", band.rate if free_rate else min(band.rate, features.sample_rate))
    with explained("features"):
        return features.model_validate(given | {"sample_rate": rate, "high_hz": min(band.high_hz, rate / 2)})


def resolution(recordings: Sequence[Recording], rate: int | None = None) -> Resolution:
    """DCASE's settings for long events, and finer ones in step with shorter events."""
    lengths = defaultdict(list)
    for recording in recordings:
        for onset, offset, label in recording.events:
            if offset > onset:
                lengths[label].append(offset - onset)
    typical = [statistics.median(own) for own in lengths.values()] or [0.2]  # points alone have no length
    shortest, rate = min(typical), rate or usual_rate(recordings)
    finest = next((hop for hop in reversed(HOPS_MS) if hop * rate >= 1000 * SHORTEST_HOP_SAMPLES), HOPS_MS[0])
    fitting = (hop for hop in HOPS_MS if hop <= USUAL_HOP_MS and hop * FRAMES_IN_AN_EVENT <= shortest * 1000)
    hop = max(finest, next(fitting, finest))
    usual = statistics.median(typical)
    collar = max(min(0.5, _rounded(0.7 * usual)), 2 * hop / 1000)
    return Resolution(rate, hop, collar, _rounded(2 * usual), shortest)


def fitted_features(features: Features, recordings: Sequence[Recording]) -> Features:
    """With the rate, hop and window that suit `recordings`, except where the user has set them."""
    given = features.model_dump(include=features.model_fields_set)
    fit = resolution(recordings, given.get("sample_rate"))
    hop = given.get("hop_ms", min(fit.hop_ms, given.get("window_ms", fit.hop_ms)))
    window = given.get("window_ms", _window_ms(hop, fit.sample_rate))
    # A short window is filled up with zeros, so that no low mel band falls between two bins.
    fft_size = 1 << math.ceil(math.log2(round(max(window, 10) * fit.sample_rate / 1000)))
    with explained("features"):
        return type(features)(
            **{"sample_rate": fit.sample_rate, "hop_ms": hop, "window_ms": window, "fft_size": fft_size} | given
        )


def _window_ms(hop_ms: float, rate: int) -> float:
    return max(2 * hop_ms, round(1000 * SHORTEST_WINDOW_SAMPLES / rate, 2))


def _rounded(seconds: float) -> float:
    return next((step for step in ROUND_SECONDS if step <= seconds), ROUND_SECONDS[-1])
