"""Three of librosa's features, on streams: PCEN, the constant-Q transform and chroma."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from soundfold.config.base import Amount, Positive
from soundfold.core.streams import locally, windows
from soundfold.features.extractor import Extractor, Filters
from soundfold.features.mel import Mel
from soundfold.features.spectra import Stft

PCEN_SCALE = 2**31  # its constants are meant for samples of this size


class Pcen(Mel):
    """Mel bands with per-channel energy normalisation, which suppresses steady noise."""

    type: Literal["pcen"] = "pcen"
    gain: Amount = 0.98
    bias: Amount = 2
    compression: Amount = 0.5
    time_constant: Positive = 0.4

    speed: ClassVar[float] = 1500

    @property
    def size(self) -> int:
        return self.bands

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        import librosa

        state = None
        for bands in self.mel_bands(samples, filters):
            normalised, state = librosa.pcen(
                bands * float(PCEN_SCALE) ** self.power,
                sr=self.sample_rate,
                hop_length=self.hop,
                gain=self.gain,
                bias=self.bias,
                power=self.compression,
                time_constant=self.time_constant,
                axis=0,
                zi=state,
                return_zf=True,
            )
            yield normalised.astype(np.float32)


class Chroma(Stft):
    """The energy of each pitch class from C, at standard tuning, relative to the frame's strongest."""

    type: Literal["chroma"] = "chroma"
    bands: Annotated[int, Field(ge=1, le=512)] = 12
    window_ms: Positive = 100
    window_shape: Literal["hamming", "hann"] = "hann"
    power: Annotated[float, Field(gt=0, le=2)] = 2

    @property
    def size(self) -> int:
        return self.bands

    def filters(self) -> Filters:
        import librosa

        bank = librosa.filters.chroma(sr=self.sample_rate, n_fft=self.fft, n_chroma=self.bands).T
        hertz = librosa.fft_frequencies(sr=self.sample_rate, n_fft=self.fft)
        return {"chroma": bank * ((self.low_hz <= hertz) & (hertz <= self.top_hz))[:, None]}

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        for bands in self.band_sums(samples, filters["chroma"]):
            yield bands / np.maximum(bands.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)


class ConstantQ(Extractor):
    """The logarithm of the magnitudes in bands that are evenly spaced in pitch."""

    type: Literal["cqt"] = "cqt"
    bands_per_octave: Annotated[int, Field(ge=1, le=96)] = 12
    low_hz: Positive = 32.703  # C1
    floor: Positive = 1e-5

    speed: ClassVar[float] = 100
    memory_mb: ClassVar[float] = 1200

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.hop < 1 or self.top_hz > self.sample_rate / 2 or self.size < 1:
            raise ValueError(
                f"hop_ms must span a sample, and low_hz be well below high_hz and {self.sample_rate / 2:g}."
            )
        return self

    @property
    def size(self) -> int:
        """As many bands as end below `top_hz`."""
        return int(self.bands_per_octave * math.log2(self.top_hz / self.low_hz)) - 1

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        import librosa

        def transform(rows: np.ndarray) -> np.ndarray:
            spectrum = librosa.cqt(
                np.pad(rows.ravel(), (0, max(0, 4 * longest - rows.size))),  # the longest filter must fit
                sr=self.sample_rate,
                hop_length=self.hop,
                fmin=self.low_hz,
                n_bins=self.size,
                bins_per_octave=self.bands_per_octave,
            )
            return np.log(np.abs(spectrum).T[: len(rows)] + np.float32(self.floor))

        longest = math.ceil(self.sample_rate / self.low_hz / (2 ** (1 / self.bands_per_octave) - 1))
        # A row for each hop, and zeros to fill the last, so that frames and rows are as many.
        rows = windows(itertools.chain(samples, [np.zeros(self.hop, np.float32)]), size=self.hop, hop=self.hop)
        return locally(rows, transform, reach=2 * longest // self.hop + 1)
