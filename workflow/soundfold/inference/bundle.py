"""The model bundle: a folder with all that it takes to go from audio to detections."""

from __future__ import annotations  # else a notebook cannot show signatures that name what is imported later

import numbers
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from soundfold.config.base import HIGHEST_RATE, LOWEST_RATE
from soundfold.config.survey import Cutoffs, Thresholds
from soundfold.core.errors import InputError
from soundfold.core.machine import reuse_freed_memory
from soundfold.core.progress import Pace, duration, log, progress_log
from soundfold.core.streams import shared
from soundfold.core.turns import piled
from soundfold.features.kept import KeptEmbeddings
from soundfold.inference.cutoffs import chosen
from soundfold.inference.decisions import Detection, decide_with_weaker, within
from soundfold.inference.manifest import damaged, read_manifest, weights_file
from soundfold.io.audio import BLOCK_SAMPLES, mono, read_blocks, resampled
from soundfold.io.audio import sample_rate as rate_of
from soundfold.models.learner import Fitted
from soundfold.models.mix import mixed, mixed_layout
from soundfold.models.scorer import side_by_side
from soundfold.models.scores import ScoreLayout
from soundfold.models.systems import System

if TYPE_CHECKING:
    import pandas as pd

Sound = str | Path | np.ndarray

LARGEST_SAMPLE = 100  # 40 dB over full scale, which a float recorder may reach
UNMEASURED_SHARE = 2 / 3  # of its band, which a bundle of format 1 is taken to need


class Heard(NamedTuple):
    """What a model makes of one recording."""

    seconds: float
    detections: list[Detection]
    weaker: list[Detection]  # the candidates that its own thresholds turn down
    distance: float  # of the mean features from those of the training data, in that data's deviations
    damage: str  # what is wrong with a file that could be read all the same


class Samples(NamedTuple):
    blocks: Iterator[np.ndarray]
    rate: float


class Model:
    """One system's way from samples to scores, with its weights in one part or in one for each class."""

    def __init__(self, system: System, parts: Sequence[Fitted]) -> None:
        self.features, self.learner = system.features, system.model
        self.scorer = side_by_side([system.model.scorer(part) for part in parts])
        classes = tuple(label for part in parts for label in part.classes)
        self.layout = ScoreLayout(classes, parts[0].kind, self.scorer.log, self.features.clock)
        self.filters = self.features.filters() if parts[0].filters is None else parts[0].filters
        self._normalizer = parts[0].normalizer

    def score(self, frames: Iterable[np.ndarray], distances: list[float] | None = None) -> Iterator[np.ndarray]:
        """From blocks of its features. Their distance from the training data is added to `distances`."""
        return self.scorer.score(frames if distances is None else self._measured(frames, distances))

    def _measured(self, blocks: Iterable[np.ndarray], distances: list[float]) -> Iterator[np.ndarray]:
        (mean, std), total, count, place = self._normalizer, np.zeros(self.features.size), 0, len(distances)
        distances.append(0.0)
        for block in filter(len, blocks):
            total, count = total + block.sum(axis=0), count + len(block)
            # A deviation of 1 stands for a constant feature.
            distances[place] = float(np.linalg.norm(total / count - mean) / (np.linalg.norm(std[std != 1]) or 1))
            yield block


class Bundle:
    """`soundfold.load` gives one. Times are in seconds."""

    def __init__(self, folder: str | Path) -> None:
        self.manifest = manifest = read_manifest(Path(folder))
        try:
            parts = [Fitted.load(Path(folder, weights_file(index))) for index in range(manifest.parts)]
        except InputError, OSError, KeyError, ValueError:
            raise damaged(Path(folder), "its weights cannot be read") from None
        if isinstance(manifest.system, System):
            self._mix, systems = {manifest.name: 1.0}, [(manifest.system, parts)]
        else:
            self._mix = {name: member.weight for name, member in manifest.members.items()}
            systems = [(member.system, [part]) for member, part in zip(manifest.members.values(), parts, strict=True)]
        # Format 1 has no checksums, but its weights know what they were trained for.
        if manifest.decisions.keys() != set(manifest.classes) or any(
            tuple(label for part in own for label in part.classes) != manifest.classes
            or {(part.kind, len(part.normalizer.mean)) for part in own} != {(manifest.kind, system.features.size)}
            for system, own in systems
        ):
            raise damaged(Path(folder), "model.json does not describe its weights")
        self.models = {name: Model(*system) for name, system in zip(self._mix, systems, strict=True)}
        self.extractors = [model.features for model in self.models.values()]
        self._layouts = {name: model.layout for name, model in self.models.items()}
        self.layout = mixed_layout(self._layouts)
        self.rules = [manifest.decisions[label] for label in self.classes]
        reuse_freed_memory()

    @property
    def sample_rate(self) -> int:
        """The highest that any part of the model works at."""
        return max(each.rate for each in self.extractors)

    @property
    def top_hz(self) -> float:
        """The highest frequency that the model hears."""
        return max(each.top_hz for each in self.extractors)

    @property
    def lowest_rate(self) -> float:
        """Audio at a lower sample rate lacks a band that the model needs."""
        return self.manifest.lowest_rate or UNMEASURED_SHARE * 2 * self.top_hz

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels, in the order of the columns of `scores`."""
        return self.manifest.classes

    def predict(self, audio: Sound, sample_rate: int | None = None, *, threshold: Thresholds = None) -> list[Detection]:
        """From a file, or an array of [samples] or [samples, channels] at `sample_rate`, by default the model's.

        `threshold` is the least confidence, of all classes or by class.
        """
        cutoffs = Cutoffs.of(threshold)
        cutoffs.check(self.classes)
        heard = self.analyse(audio, sample_rate)
        if heard.damage:
            log.warning(heard.damage)
        return list(map(Detection._make, chosen(heard.detections, heard.weaker, cutoffs)))

    def table(self, audio: Sound, sample_rate: int | None = None, *, threshold: Thresholds = None) -> pd.DataFrame:
        """What `predict` gives, as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.predict(audio, sample_rate, threshold=threshold), columns=Detection._fields)

    def scores(self, audio: Sound, sample_rate: int | None = None) -> np.ndarray:
        """[frames, classes] of probabilities. Frame t starts at `layout.clock.time(t)`."""
        return self.layout.probabilities(np.concatenate(list(self.score_blocks(audio, sample_rate))))

    def score_blocks(self, audio: Sound, sample_rate: int | None = None) -> Iterator[np.ndarray]:
        """The model's own scores, which `layout` describes, in blocks."""
        return self._scored(self._frames(self._samples(audio, sample_rate), self.models))

    def analyse(
        self, audio: Sound, sample_rate: int | None = None, *, kept: Mapping[str, KeptEmbeddings] | None = None
    ) -> Heard:
        """All that any threshold may ask for later. The members in `kept` keep a file's embeddings there."""
        damage, distances, kept = list[str](), list[float](), kept or {}
        given, frames, samples = self._samples(audio, sample_rate, damage), {}, 0
        for name, store in kept.items():
            own = store.embed(str(audio), self.manifest.channel)
            frames[name], samples = store.blocks(own.audio), round(own.audio.seconds * own.audio.rate)
            damage += filter(None, [own.damage])

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples
            samples, pace = 0, Pace()
            for block in given.blocks:
                samples += len(block)
                if pace.due():
                    name = "array" if isinstance(audio, np.ndarray) else audio
                    progress_log.info(f"{name}: {duration(samples / given.rate)} analysed")
                yield block

        stream = given._replace(blocks=counted() if len(kept) < len(self.models) else iter(()))
        frames |= self._frames(stream, [name for name in self.models if name not in kept])
        found = decide_with_weaker(self._scored(frames, distances), self.layout, self.rules)
        deque(stream.blocks, maxlen=0)  # a coarse member need not have asked for the last samples
        strong, weaker = (within(each, (0.0, samples / given.rate)) for each in found)
        return Heard(samples / given.rate, strong, weaker, float(np.mean(distances)), next(iter(damage), ""))

    def _frames(self, samples: Samples, members: Collection[str]) -> dict[str, Iterator[np.ndarray]]:
        """The audio is decoded once, and resampled once for each rate."""
        by_rate, frames = piled(members, lambda name: self.models[name].features.rate), {}
        for (rate, names), blocks in zip(by_rate.items(), shared(samples.blocks, len(by_rate)), strict=True):
            for name, own in zip(names, shared(resampled(blocks, samples.rate, rate), len(names)), strict=True):
                frames[name] = self.models[name].features.extract(own, self.models[name].filters)
        return frames

    def _scored(
        self, frames: Mapping[str, Iterable[np.ndarray]], distances: list[float] | None = None
    ) -> Iterator[np.ndarray]:
        scores = {name: model.score(frames[name], distances) for name, model in self.models.items()}
        return mixed(scores, self._layouts, self._mix)

    def _samples(self, audio: Sound, sample_rate: int | None, damage: list[str] | None = None) -> Samples:
        channel = self.manifest.channel
        if isinstance(audio, str | Path):
            self._check_band(rate := rate_of(audio), audio)
            return Samples(read_blocks(audio, rate=rate, channel=channel, damage=damage), rate)
        given = self.sample_rate if sample_rate is None else sample_rate
        if not isinstance(given, numbers.Real) or not LOWEST_RATE <= given <= HIGHEST_RATE:
            raise InputError(f"Expected a sample_rate from {LOWEST_RATE} to {HIGHEST_RATE:,} Hz, not {given!r}.")
        self._check_band(given, "The array")
        array = np.asarray(audio)
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2 or not 0 < array.shape[1] <= len(array):
            raise InputError(f"Expected audio of [samples] or [samples, channels], not of shape {np.shape(audio)}.")
        scaled = array.dtype.kind == "f" and -LARGEST_SAMPLE <= array.min() <= array.max() <= LARGEST_SAMPLE
        if not (scaled or array.dtype in (np.int16, np.int32)):
            raise InputError("Expected finite samples: floats with 1 as full scale, int16 or int32.")
        blocks = (array[start : start + BLOCK_SAMPLES] for start in range(0, len(array), BLOCK_SAMPLES))
        return Samples((mono(block, channel, "The array") for block in blocks), given)

    def _check_band(self, rate: float, name: str | Path) -> None:
        if rate < self.lowest_rate:
            raise InputError(
                f"{name}: at {rate:,g} Hz it holds no sound above {rate / 2:,g} Hz, and this model needs the band up "
                f"to {self.lowest_rate / 2:,.0f} Hz. Use the original recording, or train a model with "
                f"features.sample_rate: {rate:g}, or for an encoder features.high_hz: {rate / 2:g}."
            )
