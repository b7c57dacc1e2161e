"""Weighted sums over the spectrum of each frame, and the cosine transform that turns their logarithms into MFCC."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from soundfold.config.features import Framing
from soundfold.features.streams import windows

VALUES_PER_FFT_CALL = 2**17  # stays in the processor's cache


def band_sums(
    samples: Iterable[np.ndarray], settings: Framing, *, taper: np.ndarray, power: float, bank: np.ndarray
) -> Iterator[np.ndarray]:
    """Blocks of [frames, bands] for a `bank` of [bins, bands]. Frame t starts at sample t * hop.

    The transform is divided by its size, as only with that norm does NumPy compute it in float32.
    """
    rows = max(1, VALUES_PER_FFT_CALL // settings.fft)
    # The zeros that fill the FFT all go behind the window: a shift leaves magnitudes as they are.
    buffer = np.zeros((rows, settings.fft), np.float32)
    for frames in windows(samples, size=settings.window, hop=settings.hop):
        bands = np.empty((len(frames), bank.shape[1]), np.float32)
        for start in range(0, len(frames), rows):
            some = frames[start : start + rows]
            np.einsum("ij,j->ij", some, taper, out=buffer[: len(some), : settings.window])
            spectrum = np.abs(np.fft.rfft(buffer[: len(some)], norm="forward"))
            np.matmul(spectrum if power == 1 else spectrum**power, bank, out=bands[start : start + rows])
        yield bands


@cache
def cosine_basis(bands: int, coefficients: int) -> np.ndarray:
    """The orthonormal DCT-II as a matrix, [bands, coefficients]."""
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
