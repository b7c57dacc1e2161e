"""What the library calls and their peers work on. Sizes follow the audio of the project that they run in."""

import os
from pathlib import Path

import numpy as np

from soundfold.core.recordings import Event
from soundfold.features.encoders import Encoder
from soundfold.features.encoders.files import located
from soundfold.features.types import PUBLISHED
from soundfold.io.annotations import read_annotation
from soundfold.io.audio import read_whole
from soundfold.models.normalizer import Normalizer
from soundfold.models.training_set import TrainingSet

AUDIO = sorted(Path("data").rglob("*.wav"))
FRAMES, EPOCHS = 250 * len(AUDIO), 10
Lists = list[list[Event]]
rng = np.random.default_rng()


def signals(rate: int = 44100) -> list[np.ndarray]:
    return [read_whole(path, rate=rate) for path in AUDIO]


def encoder_and_signal(name: str) -> tuple[Encoder, np.ndarray]:
    """A quarter of the audio, end to end."""
    encoder = located(PUBLISHED[name], None, fetch=True)
    return encoder, np.concatenate(signals(encoder.rate)[::4])


def frames(size: int, count: int = FRAMES) -> TrainingSet:
    targets = (rng.random((count, 1)) < 0.1).astype(np.int8)
    values = (rng.normal(size=(count, size)) + targets).astype(np.float32)
    normalizer = Normalizer(np.zeros(size, np.float32), np.ones(size, np.float32))
    return TrainingSet(values, targets, np.array([[0, count]]), np.zeros(1, int), normalizer)


def event_lists() -> tuple[Lists, Lists, list[str]]:
    """References, detections that are their shifted copies, and the classes. EVENT_LIST names real references."""
    if path := os.getenv("EVENT_LIST"):
        annotation = read_annotation(Path(path))
        by_file: dict[str, list[Event]] = {name: [] for name in annotation.files}
        for mark in annotation.marks:
            by_file[mark.file].append(Event(*mark[2:5]))
        references = list(by_file.values())
    else:
        starts = rng.uniform(0, 8, (10 * len(AUDIO), 4)).tolist()
        references = [[Event(onset, onset + 1.5, f"class{rng.integers(10)}") for onset in own] for own in starts]
    detections = [
        [Event(moved := abs(onset + rng.normal(0, 0.4)), moved + offset - onset, label) for onset, offset, label in own]
        for own in references
    ]
    return references, detections, sorted({event.label for own in references for event in own})
