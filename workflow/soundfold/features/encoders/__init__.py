"""Pretrained encoders as types of features: what they have in common."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from soundfold.config.base import HIGHEST_RATE, LOWEST_RATE
from soundfold.core.digests import sha256_of
from soundfold.core.errors import InputError
from soundfold.core.recordings import Recording
from soundfold.core.streams import centred
from soundfold.core.threads import in_parallel
from soundfold.data.resolution import Band
from soundfold.features.extractor import Extractor, Filters
from soundfold.io.audio import resampled
from soundfold.io.graphs import Function

WINDOWS_IN_A_BLOCK = 32
AUDIBLE_RATES = (8000, 96_000)
NOT_COMMERCIAL = "not for commercial use"


class Published(NamedTuple):
    """A model file, and where its makers or others offer it."""

    file: str
    sha256: str
    megabytes: int  # to download
    licence: str
    # Tried in turn: a URL, `URL#member` of a zip archive, or `owner/model/file` on the Hugging Face hub.
    sources: tuple[str, ...]
    commercial_use: bool = True
    exact: bool = True  # whether soundfold relies on these very bytes, and not only on its inputs and outputs


class Encoder(Extractor):
    """Frame t is the embedding of a window centred on hop t. Durations are those of the audio as it is played."""

    playback: Annotated[float, Field(ge=0.001, le=10_000)] = 1
    file: Path | None = None
    sha256: str = ""

    published: ClassVar[Published | None] = None
    pretrained: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        if self.published and self.sample_rate != (own := type(self).model_fields["sample_rate"].default):
            raise ValueError(f"{self.type} works at {own} Hz, so drop sample_rate. See high_hz and playback instead.")
        if not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            raise ValueError(f"at this playback it would need recordings at {self.rate:,} Hz, which is out of range.")
        if not 1 <= self.hop <= self.window:
            raise ValueError(f"hop_ms must be at most {1000 * self.window / self.sample_rate:g}, or audio is skipped.")
        if not LOWEST_RATE <= 2 * self.top_hz <= self.rate:
            raise ValueError(f"high_hz must be from {LOWEST_RATE / 2:g} to {self.rate / 2:g}.")
        return self

    @property
    @abstractmethod
    def window(self) -> int:
        """The number of samples that the network takes."""

    @abstractmethod
    def prepared(self, model: np.ndarray) -> Filters:
        """What `network` needs, from the bytes of the model file."""

    @abstractmethod
    def network(self, filters: Filters) -> Function:
        """From one window of samples to its embedding."""

    @property
    def terms(self) -> str:
        """Its licence, in a sentence."""
        assert self.published
        limit = "" if self.published.commercial_use else f": {NOT_COMMERCIAL}"
        return f"{self.type} is under the licence {self.published.licence}{limit}."

    @property
    def rate(self) -> int:
        return round(self.sample_rate / self.playback)

    @property
    def frame_seconds(self) -> float:
        return self.window / self.rate

    def identity(self) -> dict[str, Any]:
        """It is known by the hash of its file, wherever that lies."""
        return {key: value for key, value in self if key != "file"}

    def with_file(self, file: Path) -> Self:
        """With the model file that it is to use, once that is shown to suit it."""
        found, published = sha256_of(file), self.published
        wanted = self.sha256 or (published.sha256 if published and published.exact else found)
        if found != wanted:
            raise InputError(
                f"{file}: not the model file that {self.type} needs, whose SHA-256 is {wanted}. If it is damaged, "
                "delete it. Another model can be described with features.type: encoder."
            )
        return self.model_copy(update={"file": file, "sha256": found})

    def filters(self) -> Filters:
        assert self.file, "planning has looked for the file"
        if sha256_of(self.file) != self.sha256:
            raise InputError(f"{self.file}: changed after the run was planned. Run the same command again.")
        return self.prepared(np.fromfile(self.file, np.uint8))

    def extract(self, samples: Iterable[np.ndarray], filters: Filters) -> Iterator[np.ndarray]:
        if not (
            loaded := _loaded(type(self), self.sha256, self.window, getattr(self, "output", ""), self.hop, *filters)
        ):
            loaded.append(self.network(filters))
        if 2 * self.top_hz < self.rate:
            samples = resampled(resampled(samples, self.rate, 2 * self.top_hz), 2 * self.top_hz, self.rate)
        return self.embeddings(samples, loaded[0])

    def embeddings(self, samples: Iterable[np.ndarray], network: Function) -> Iterator[np.ndarray]:
        """Blocks of [frames, size]: a frame for each hop that holds a sample."""
        stretches = centred(samples, size=self.window, hop=self.hop, count=WINDOWS_IN_A_BLOCK)
        return in_parallel(lambda each: self.embedded(each[0], network), stretches)

    def embedded(self, stretch: np.ndarray, network: Function) -> np.ndarray:
        """[frames, size], for the windows that a stretch of samples holds."""
        windows = np.lib.stride_tricks.sliding_window_view(stretch, self.window)[:: self.hop]
        return np.stack([network(each).reshape(-1, self.size).mean(axis=0) for each in windows])

    def heard_for(self, first: int, stop: int) -> tuple[int, int]:
        """The hops whose samples give these frames just as the whole file does."""
        margin = math.ceil((self.window - self.hop) / 2 / self.hop)
        return max(0, first - margin), stop + margin

    def suited_to(self, rate: int) -> Self:
        """Played at another speed, if recordings at `rate` lie outside the band that people hear."""
        audible = AUDIBLE_RATES[0] <= rate <= AUDIBLE_RATES[1]
        return self if audible else self.model_copy(update={"playback": float(f"{self.sample_rate / rate:.6g}")})

    def fitted_to(self, recordings: Sequence[Recording]) -> Self:
        return self

    def within(self, band: Band, *, free_rate: bool) -> Self:
        narrower = not self.high_hz and band.high_hz < self.top_hz
        return self.model_copy(update={"high_hz": math.floor(band.high_hz)}) if narrower else self


def licences(extractors: Iterable[Extractor]) -> tuple[str, ...]:
    """A sentence for each pretrained model among them."""
    return tuple(dict.fromkeys(each.terms for each in extractors if isinstance(each, Encoder)))


@cache
def _loaded(*network: object) -> list[Function]:
    """A place for one network, as loading it takes longer than a short file does."""
    return []
