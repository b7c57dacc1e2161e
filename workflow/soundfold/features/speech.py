"""The thesis's MFCC, equal to those of python_speech_features, which is several times slower."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from soundfold.config.features import SpeechMfcc
from soundfold.features.spectra import band_sums, cosine_basis

IN_PLACE_OF_ZERO = np.float32(2**-52)


def speech_mfcc(samples: Iterable[np.ndarray], settings: SpeechMfcc) -> Iterator[np.ndarray]:
    """Blocks of [frames, coefficients]. Frame t starts at sample t * hop; zeros fill the last one."""
    lift = 1 + settings.lifter / 2 * np.sin(np.pi * np.arange(settings.coefficients) / max(1, settings.lifter))
    basis = cosine_basis(settings.bands, settings.coefficients) * lift.astype(np.float32)
    taper = np.full(settings.window, settings.fft**0.5, np.float32)
    for sums in band_sums(_emphasised(samples, settings), settings, taper=taper, power=2, bank=_bank(settings)):
        levels = np.log(np.where(sums > 0, sums, IN_PLACE_OF_ZERO))
        coefficients = levels[:, :-1] @ basis
        if settings.energy:
            coefficients[:, 0] = levels[:, -1]
        yield coefficients


def _emphasised(samples: Iterable[np.ndarray], settings: SpeechMfcc) -> Iterator[np.ndarray]:
    count, previous = 0, np.zeros(1, np.float32)
    for block in filter(len, samples):
        yield block - settings.pre_emphasis * np.concatenate([previous, block[:-1]])
        count, previous = count + len(block), block[-1:]
    lacking = settings.window - count
    yield np.zeros(lacking if lacking >= 0 else lacking % settings.hop, np.float32)


@cache
def _bank(settings: SpeechMfcc) -> np.ndarray:
    """Triangles of height 1 between whole bins on HTK's mel scale; then a column that sums the frame's energy."""
    low, high = (2595 * np.log10(1 + hz / 700) for hz in (settings.low_hz, settings.top_hz))
    hertz = 700 * (10 ** (np.linspace(low, high, settings.bands + 2) / 2595) - 1)
    corners, bins = (
        np.floor((settings.fft + 1) * hertz / settings.sample_rate),
        np.arange(settings.fft // 2 + 1)[:, None],
    )
    left, top, right = corners[:-2], corners[1:-1], corners[2:]
    sides = np.where(bins < top, (bins - left) / np.maximum(top - left, 1), (right - bins) / np.maximum(right - top, 1))
    return np.hstack([np.maximum(sides, 0), np.ones_like(bins)]).astype(np.float32)
