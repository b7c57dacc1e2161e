"""Settings of the features. The defaults are the papers'."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from soundfold.config.base import Count, Positive, Rate, Settings

LARGEST_FFT = 2**17


class Framing(Settings):
    sample_rate: Rate = 44100
    hop_ms: Positive = 20
    window_ms: Positive = 40
    fft_size: Count | None = None
    bands: Annotated[int, Field(ge=1, le=512)] = 40
    low_hz: Annotated[float, Field(ge=0)] = 0
    high_hz: Positive | None = None

    @property
    def hop(self) -> int:
        return math.floor(self.hop_ms * self.sample_rate / 1000 + 0.5)

    @property
    def window(self) -> int:
        return math.floor(self.window_ms * self.sample_rate / 1000 + 0.5)

    @property
    def fft(self) -> int:
        return self.fft_size or 1 << (self.window - 1).bit_length()

    @property
    def top_hz(self) -> float:
        return self.high_hz or self.sample_rate / 2

    @property
    def origin(self) -> float:
        """The sample at which the stretch that frame 0 stands for begins."""
        return 0

    @model_validator(mode="after")
    def check_sizes(self) -> Self:
        if not 1 <= self.hop <= self.window or self.window < 8:
            raise ValueError("hop_ms must span 1 sample or more, and window_ms 8 samples and a hop or more.")
        if not self.window <= self.fft <= LARGEST_FFT:
            raise ValueError(f"fft_size must cover the window ({self.window} samples) and be at most {LARGEST_FFT}.")
        if not self.low_hz < self.top_hz <= self.sample_rate / 2:
            raise ValueError(f"low_hz must be below high_hz, and high_hz at most {self.sample_rate / 2:g}.")
        if getattr(self, "coefficients", 0) > self.bands:
            raise ValueError(f"coefficients cannot exceed bands ({self.bands}).")
        return self


class Mel(Framing):
    window_shape: Literal["hamming", "hann"] = "hamming"
    power: Annotated[float, Field(gt=0, le=2)] = 1


class LogMel(Mel):
    type: Literal["log_mel"] = "log_mel"
    floor: Positive = 2**-52
    background_frames: Annotated[int, Field(ge=0, le=100_000)] = 0

    @property
    def size(self) -> int:
        return self.bands * (2 if self.background_frames else 1)


class Mfcc(Mel):
    type: Literal["mfcc"] = "mfcc"
    coefficients: Annotated[int, Field(ge=2)] = 20
    keep_first: bool = True
    range_db: Positive = 80
    derivatives: Annotated[int, Field(ge=0, le=2)] = 2
    delta_frames: Annotated[int, Field(ge=3, le=999)] = 9

    @property
    def size(self) -> int:
        return self.coefficients * (1 + self.derivatives) - (not self.keep_first)

    @model_validator(mode="after")
    def check_delta(self) -> Self:
        if self.delta_frames % 2 == 0:
            raise ValueError("delta_frames must be odd, so that it has a centre.")
        return self


class SpeechMfcc(Framing):
    type: Literal["speech_mfcc"] = "speech_mfcc"
    hop_ms: Positive = 10
    window_ms: Positive = 25
    bands: Annotated[int, Field(ge=1, le=512)] = 26
    coefficients: Count = 13
    energy: bool = True
    pre_emphasis: Annotated[float, Field(ge=0, le=1)] = 0.97
    lifter: Annotated[int, Field(ge=0)] = 22

    @property
    def size(self) -> int:
        return self.coefficients

    @property
    def origin(self) -> float:
        return (self.window - self.hop) / 2


Features = Annotated[LogMel | Mfcc | SpeechMfcc, Field(discriminator="type")]
