"""The thesis's MFCC, from python_speech_features."""

from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from soundfold.config.base import Count, Positive
from soundfold.core.clock import Clock
from soundfold.core.streams import overlapping
from soundfold.features.extractor import Filters
from soundfold.features.spectra import Spectral

FRAMES_PER_CALL = 64  # it holds each call's spectra in float64


class SpeechMfcc(Spectral):
    """Frame t starts at sample t * hop; zeros fill the last one."""

    type: Literal["speech_mfcc"] = "speech_mfcc"
    hop_ms: Positive = 10
    window_ms: Positive = 25
    bands: Annotated[int, Field(ge=1, le=512)] = 26
    coefficients: Count = 13
    energy: bool = True
    pre_emphasis: Annotated[float, Field(ge=0, le=1)] = 0.97
    lifter: Annotated[int, Field(ge=0)] = 22

    speed: ClassVar[float] = 350

    @property
    def size(self) -> int:
        return self.coefficients

    @property
    def clock(self) -> Clock:
        return Clock(self.sample_rate, self.hop, origin=(self.window - self.hop) / 2)

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        import python_speech_features

        most = max(FRAMES_PER_CALL, 2**20 // self.fft)
        for stretch in overlapping(self._emphasised(samples), size=self.window, hop=self.hop, most=most):
            yield python_speech_features.mfcc(
                stretch,
                samplerate=self.sample_rate,
                winlen=self.window / self.sample_rate,
                winstep=self.hop / self.sample_rate,
                numcep=self.coefficients,
                nfilt=self.bands,
                nfft=self.fft,
                lowfreq=self.low_hz,
                highfreq=self.top_hz,
                preemph=0,
                ceplifter=self.lifter,
                appendEnergy=self.energy,
            ).astype(np.float32)

    def _emphasised(self, samples: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The library would start its pre-emphasis anew in every block, and pad every block's end."""
        count, previous = 0, np.zeros(1)
        for block in filter(len, samples):
            yield block - self.pre_emphasis * np.concatenate([previous, block[:-1]])
            count, previous = count + len(block), block[-1:].astype(np.float64)
        lacking = self.window - count
        yield np.zeros(lacking if lacking >= 0 else lacking % self.hop)
