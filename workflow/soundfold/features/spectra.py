"""What the types share that take a Fourier transform of each window."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from soundfold.config.base import Amount, Count, Positive
from soundfold.core.recordings import Recording
from soundfold.core.streams import mirrored, periodic, windows
from soundfold.core.threads import in_parallel
from soundfold.data.resolution import resolution
from soundfold.features.extractor import Extractor

LARGEST_FFT = 2**17
SHORTEST_WINDOW_SAMPLES = 128
VALUES_PER_FFT_CALL = 2**19  # stays in the processor's cache, and threads seldom wait for the GIL


class Spectral(Extractor):
    window_ms: Positive = 40
    fft_size: Count | None = None
    bands: Annotated[int, Field(ge=1, le=512)] = 40
    low_hz: Amount = 0

    @property
    def window(self) -> int:
        """The length of a window, in samples."""
        return self.samples_in(self.window_ms)

    @property
    def fft(self) -> int:
        """The size of the transform: by default the power of two that covers the window."""
        return self.fft_size or 1 << (self.window - 1).bit_length()

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if not 1 <= self.hop <= self.window or self.window < 8:
            raise ValueError("hop_ms must span 1 sample or more, and window_ms 8 samples and a hop or more.")
        if not self.window <= self.fft <= LARGEST_FFT:
            raise ValueError(f"fft_size must cover the window ({self.window} samples) and be at most {LARGEST_FFT}.")
        if not self.low_hz < self.top_hz <= self.sample_rate / 2:
            raise ValueError(f"low_hz must be below high_hz, and high_hz at most {self.sample_rate / 2:g}.")
        if getattr(self, "coefficients", 0) > self.bands:
            raise ValueError(f"coefficients cannot exceed bands ({self.bands}).")
        return self

    def fitted_to(self, recordings: Sequence[Recording]) -> Self:
        given = self._given()
        fit = resolution(recordings, given.get("sample_rate"))
        hop = given.get("hop_ms", min(fit.hop_ms, given.get("window_ms", fit.hop_ms)))
        window = given.get("window_ms", max(2 * hop, round(1000 * SHORTEST_WINDOW_SAMPLES / fit.sample_rate, 2)))
        # A short window is filled up with zeros, so that no low mel band falls between two bins.
        fft_size = 1 << math.ceil(math.log2(round(max(window, 10) * fit.sample_rate / 1000)))
        return self._with_defaults(sample_rate=fit.sample_rate, hop_ms=hop, window_ms=window, fft_size=fft_size)


class Stft(Spectral):
    """Bands as weighted sums over a short-time Fourier transform, with frame t centred on sample t * hop."""

    window_shape: Literal["hamming", "hann"] = "hamming"
    power: Annotated[float, Field(gt=0, le=2)] = 1

    def taper(self) -> np.ndarray:
        """The periodic window."""
        return periodic(np.hamming if self.window_shape == "hamming" else np.hanning, self.window)

    def band_sums(self, samples: Iterable[np.ndarray], bank: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of [frames, bands] for a `bank` of [bins, bands]."""
        before = self.fft // 2 - (self.fft - self.window) // 2
        # NumPy computes the transform in float32 only if it divides by its size, so the taper makes up for that.
        taper, rows = (self.fft * self.taper()).astype(np.float32), max(1, VALUES_PER_FFT_CALL // self.fft)

        def of_frames(frames: np.ndarray) -> np.ndarray:
            # The zeros that fill the FFT all go behind the window: a shift leaves magnitudes as they are.
            buffer = np.zeros((min(rows, len(frames)), self.fft), np.float32)
            bands = np.empty((len(frames), bank.shape[1]), np.float32)
            for start in range(0, len(frames), rows):
                some = frames[start : start + rows]
                np.einsum("ij,j->ij", some, taper, out=buffer[: len(some), : self.window])
                spectrum = np.abs(np.fft.rfft(buffer[: len(some)], norm="forward"))
                np.matmul(spectrum if self.power == 1 else spectrum**self.power, bank, out=bands[start : start + rows])
            return bands

        padded = mirrored(samples, before, self.window - before)
        return in_parallel(of_frames, windows(padded, size=self.window, hop=self.hop))
