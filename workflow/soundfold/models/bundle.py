"""The model bundle: a folder with all that it takes to go from audio to detections."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from soundfold.audio.decode import BLOCK_SAMPLES, mono, read_blocks, resampled
from soundfold.config.base import Kind, Settings, explained
from soundfold.config.system import Decision, System
from soundfold.decisions import Detection, decide, within
from soundfold.errors import InputError
from soundfold.features.clock import Clock
from soundfold.features.extract import extract
from soundfold.models.fitted import Fitted
from soundfold.models.scoring import scorer
from soundfold.progress import Pace, duration, log

FORMAT = 1
MANIFEST = "model.json"


class Manifest(Settings):
    format: int = FORMAT
    name: str
    kind: Kind
    classes: tuple[str, ...]
    channel: int | None = None
    system: System
    decisions: dict[str, Decision]  # by class
    parts: int  # weights_0.h5 and so on, which cover the classes in order
    trained_on: dict[str, Any] = Field(default_factory=dict)
    cross_validation: dict[str, dict[str, float | None]] = Field(default_factory=dict)
    versions: dict[str, str] = Field(default_factory=dict)


class Bundle:
    """`soundfold.load` gives one. Times are in seconds."""

    def __init__(self, folder: str | Path) -> None:
        self.manifest = _read_manifest(Path(folder))
        self.features = self.manifest.system.features
        parts = [Fitted.load(Path(folder) / f"weights_{index}.h5") for index in range(self.manifest.parts)]
        self.scale = parts[0].scale(Clock.of(self.features))._replace(classes=self.manifest.classes)
        self.rules = [self.manifest.decisions[label] for label in self.classes]
        self._scorers = list(map(scorer, parts))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.manifest.classes

    def predict(self, audio: str | Path | np.ndarray, sample_rate: int | None = None) -> list[Detection]:
        """From a file, or an array of [samples] or [samples, channels] at `sample_rate`, by default the model's."""
        return self.analyse(audio, sample_rate)[0]

    def scores(self, audio: str | Path | np.ndarray, sample_rate: int | None = None) -> np.ndarray:
        """[frames, classes] of probabilities. Frame t starts at `scale.clock.time(t)`."""
        return self.scale.probabilities(np.concatenate(list(self.score_blocks(audio, sample_rate))))

    def score_blocks(self, audio: str | Path | np.ndarray, sample_rate: int | None = None) -> Iterator[np.ndarray]:
        """The model's own scores, which `scale` describes, in blocks."""
        return self._scored(self._samples(audio, sample_rate))

    def analyse(self, audio: str | Path | np.ndarray, sample_rate: int | None = None) -> tuple[list[Detection], float]:
        """The detections, and the length of the audio."""
        samples, pace = 0, Pace()

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples
            for block in self._samples(audio, sample_rate):
                samples += len(block)
                if pace.due():
                    name = "array" if isinstance(audio, np.ndarray) else audio
                    log.info(f"{name}: {duration(samples / self.features.sample_rate)} analysed")
                yield block

        detections = decide(self._scored(counted()), self.scale, self.rules)
        seconds = samples / self.features.sample_rate
        return within(detections, (0.0, seconds)), seconds

    def _scored(self, samples: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        # The parts have one reach, so they yield blocks of equal length in step.
        copies = itertools.tee(extract(samples, self.features), len(self._scorers))
        scores = (score(copy) for score, copy in zip(self._scorers, copies, strict=True))
        return map(np.hstack, zip(*scores, strict=True))

    def _samples(self, audio: str | Path | np.ndarray, sample_rate: int | None) -> Iterator[np.ndarray]:
        rate, channel = self.features.sample_rate, self.manifest.channel
        if isinstance(audio, str | Path):
            return read_blocks(audio, rate=rate, channel=channel)
        array = np.asarray(audio)
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2 or not 0 < array.shape[1] <= len(array):
            raise InputError(f"Expected audio of [samples] or [samples, channels], not of shape {np.shape(audio)}.")
        if not (array.dtype.kind == "f" or array.dtype in (np.int16, np.int32)) or not np.isfinite(array).all():
            raise InputError("Expected finite samples: floats with 1 as full scale, int16 or int32.")
        blocks = (array[start : start + BLOCK_SAMPLES] for start in range(0, len(array), BLOCK_SAMPLES))
        return resampled((mono(block, channel, "The array") for block in blocks), sample_rate or rate, rate)


def _read_manifest(folder: Path) -> Manifest:
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        version = int(content["format"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder}: not a model bundle, which is a folder such as results/<task>/models/<system>."
        ) from None
    if version > FORMAT:
        raise InputError(
            f"{folder}: a bundle of format {version}, and this soundfold reads up to {FORMAT}. Upgrade it."
        )
    with explained(str(folder / MANIFEST)):
        return Manifest.model_validate(content)
