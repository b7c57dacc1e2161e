"""A stretch of audio as a picture."""

from typing import NamedTuple

import numpy as np
import scipy

from soundfold.core.streams import periodic

RANGE_DB = 70
WINDOW_SECONDS = (0.002, 0.046)
WINDOWS_ACROSS = 250
WINDOWS_AT_ONCE = 256


class Spectrogram(NamedTuple):
    levels: np.ndarray  # [bins, columns], in dB below the peak
    low_hz: float
    high_hz: float


def spectrogram(
    samples: np.ndarray, rate: int, *, columns: int, low_hz: float = 0, high_hz: float = np.inf
) -> Spectrogram:
    """The window shrinks with the stretch, so that short calls stay sharp. A column is the mean of its windows."""
    seconds = np.clip(len(samples) / rate / WINDOWS_ACROSS, *WINDOW_SECONDS)
    size = 1 << max(7, round(np.log2(seconds * rate)))
    each = max(1, min(16, len(samples) // (columns * size // 2)))
    count, step = columns * each, rate / size
    first = min(int(low_hz / step), size // 2 - 1)
    last = int(np.clip(np.ceil(min(high_hz, rate / 2) / step), first + 1, size // 2))
    centres = ((np.arange(count) + 0.5) * len(samples) / count).astype(np.intp)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, size // 2), size)
    # A round of review takes a thousand small ones, on which SciPy's periodogram spends most of its time setting up.
    taper = periodic(np.hanning, size).astype(np.float32) * (2 / size)
    power = np.concatenate(
        [
            np.abs(scipy.fft.rfft(frames[some] * taper)[:, first : last + 1]) ** 2
            for some in np.array_split(centres, -(-count // WINDOWS_AT_ONCE))
        ]
    )
    levels = 10 * np.log10(power.reshape(columns, each, -1).mean(axis=1).T + 1e-20)
    return Spectrogram(np.maximum(levels - max(levels.max(), -120), -RANGE_DB), first * step, last * step)
