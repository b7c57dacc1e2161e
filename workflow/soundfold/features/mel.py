"""Log-mel bands and MFCC, as the DCASE2017 baseline computes them."""

from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Annotated, Literal, Self

import numpy as np
import scipy
from pydantic import Field, model_validator

from soundfold.config.base import Positive
from soundfold.core.streams import locally
from soundfold.features.extractor import Filters
from soundfold.features.spectra import Stft

SAMPLE_OFFSET = 2**-52
FRAMES_PER_BLOCK = 8192
SPOOL_BYTES = 2**24
BACKGROUND_POINTS = 31


class Mel(Stft):
    def filters(self) -> Filters:
        import librosa

        bank = librosa.filters.mel(
            sr=self.sample_rate, n_fft=self.fft, n_mels=self.bands, fmin=self.low_hz, fmax=self.top_hz
        ).T
        # The baseline adds a tiny offset to every sample. It shows only in digital silence, as these bands.
        spectrum = np.abs(np.fft.rfft(SAMPLE_OFFSET * self.taper(), self.fft))
        return {"mel": np.ascontiguousarray(bank), "silence": (spectrum**self.power @ bank).astype(np.float32)}

    def mel_bands(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        """Blocks of [frames, bands]."""
        return (np.maximum(bands, filters["silence"]) for bands in self.band_sums(samples, filters["mel"]))


class LogMel(Mel):
    """The logarithm of each band, followed by its background if `background_frames` is set."""

    type: Literal["log_mel"] = "log_mel"
    floor: Positive = 2**-52
    background_frames: Annotated[int, Field(ge=0, le=100_000)] = 0

    @property
    def size(self) -> int:
        return self.bands * (2 if self.background_frames else 1)

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        levels = (np.log(block + np.float32(self.floor)) for block in self.mel_bands(samples, filters))
        return _with_background(levels, self.background_frames) if self.background_frames else levels


class Mfcc(Mel):
    """Coefficients, then their deltas, then the deltas of those."""

    type: Literal["mfcc"] = "mfcc"
    coefficients: Annotated[int, Field(ge=2)] = 20
    keep_first: bool = True
    range_db: Positive = 80
    derivatives: Annotated[int, Field(ge=0, le=2)] = 2
    delta_frames: Annotated[int, Field(ge=3, le=999)] = 9

    @model_validator(mode="after")
    def _check_delta(self) -> Self:
        if self.delta_frames % 2 == 0:
            raise ValueError("delta_frames must be odd, so that it has a centre.")
        return self

    @property
    def size(self) -> int:
        return self.coefficients * (1 + self.derivatives) - (0 if self.keep_first else 1)

    def filters(self) -> Filters:
        import librosa

        cosines = librosa.feature.mfcc(S=np.eye(self.bands), n_mfcc=self.coefficients).T
        return super().filters() | {"dct": np.ascontiguousarray(cosines, np.float32)}

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        half = self.delta_frames // 2
        lags = np.arange(-half, half + 1)

        def with_derivatives(static: np.ndarray) -> np.ndarray:
            orders = [static]
            for _ in range(self.derivatives):  # each is the slope of a line through `delta_frames` frames
                orders.append(scipy.ndimage.correlate1d(orders[-1], lags / (lags @ lags), axis=0, mode="nearest"))
            return np.hstack(orders)[:, 0 if self.keep_first else 1 :]

        static = (levels @ filters["dct"] for levels in self._floored_levels(samples, filters))
        return locally(static, with_derivatives, reach=self.derivatives * half)

    def _floored_levels(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        """Decibels, floored below the whole file's peak. Until that is known, long files wait on disk."""
        with SpooledTemporaryFile(SPOOL_BYTES) as spool:
            peak = -np.inf
            for bands in self.mel_bands(samples, filters):
                levels = 10 * np.log10(np.maximum(bands, 1e-10))
                peak = max(peak, float(levels.max()))
                spool.write(levels.tobytes())
            spool.seek(0)
            while chunk := spool.read(FRAMES_PER_BLOCK * self.bands * 4):
                yield np.maximum(np.frombuffer(chunk, np.float32).reshape(-1, self.bands), peak - self.range_db)


def _with_background(blocks: Iterable[np.ndarray], frames: int) -> Iterator[np.ndarray]:
    """Each frame, followed by each band's steady level: the median of short means that span about `frames`."""
    step = max(1, round(frames / BACKGROUND_POINTS))
    half = BACKGROUND_POINTS // 2

    def joined(values: np.ndarray) -> np.ndarray:
        starts = np.arange(0, len(values), step)
        means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values)).astype(np.float32)[:, None]
        # With their padding the bands can go end to end, as SciPy's filter is many times faster in one dimension.
        padded = np.pad(means.T, ((0, 0), (half, half)), "symmetric")
        medians = scipy.ndimage.median_filter(padded.ravel(), BACKGROUND_POINTS).reshape(padded.shape)[:, half:-half]
        return np.hstack([values, np.repeat(medians.T, step, axis=0)[: len(values)]])

    return locally(blocks, joined, reach=step * (half + 1), step=step)
