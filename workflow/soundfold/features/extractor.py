"""What every type of features offers: its settings, and the way from samples to frames."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from soundfold.config.base import Positive, Rate, Settings, explained
from soundfold.core.clock import Clock
from soundfold.core.recordings import Recording
from soundfold.data.resolution import Band, resolution

Filters = dict[str, np.ndarray]
SLOW = 100  # times real time


class Extractor(Settings):
    """A type of features. Its fields are the settings under `features`, and with its code they are its identity."""

    type: str
    sample_rate: Rate = 44100
    hop_ms: Positive = 20
    high_hz: Positive | None = None

    speed: ClassVar[float] = 2000  # times real time, on one core
    memory_mb: ClassVar[float] = 500
    pretrained: ClassVar[bool] = False  # whether its filters are a whole network, too large to keep with every model

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of values in a frame."""

    @abstractmethod
    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        """Blocks of [frames, size], from blocks of mono samples at `rate`. Their cuts must not matter."""

    def filters(self) -> Filters:
        """The arrays that `extract` needs, such as a mel bank.

        They are computed once and kept with the features and in the bundle, so that no upgrade moves a model.
        """
        return {}

    @property
    def rate(self) -> int:
        """The sample rate at which recordings are read."""
        return self.sample_rate

    @property
    def hop(self) -> int:
        """The step between frames, in samples."""
        return self.samples_in(self.hop_ms)

    @property
    def clock(self) -> Clock:
        """The time that each frame stands for."""
        return Clock(self.rate, self.hop)

    @property
    def top_hz(self) -> float:
        """The highest frequency that the frames tell of."""
        return self.high_hz or self.rate / 2

    @property
    def frame_seconds(self) -> float:
        """How much of a recording one frame tells of."""
        return self.clock.hop_seconds

    @property
    def is_worth_keeping(self) -> bool:
        """Whether its features of new recordings take so long that the next model should have them too."""
        return self.pretrained and self.speed < SLOW

    def samples_in(self, milliseconds: float) -> int:
        """A duration as a whole number of samples."""
        return math.floor(milliseconds * self.sample_rate / 1000 + 0.5)

    def fitted_to(self, recordings: Sequence[Recording]) -> Self:
        """With the rate and hop that suit `recordings`, except where the user has set them."""
        fit = resolution(recordings, self._given().get("sample_rate"))
        return self._with_defaults(sample_rate=fit.sample_rate, hop_ms=fit.hop_ms)

    def within(self, band: Band, *, free_rate: bool) -> Self:
        """Without the frequencies above `band`, except where the user has asked for them."""
        if "high_hz" in self.model_fields_set:
            return self
        rate = self._given().get("sample_rate", band.rate if free_rate else min(band.rate, self.sample_rate))
        return self._with_defaults(sample_rate=rate, high_hz=min(band.high_hz, rate / 2))

    def _given(self) -> dict[str, Any]:
        return self.model_dump(include=self.model_fields_set)

    def _with_defaults(self, **defaults: object) -> Self:
        with explained("features"):
            return self.model_validate(defaults | self._given())
