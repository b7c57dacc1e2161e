"""The mean and standard deviation of each feature, from a stream."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.core.progress import progress
from soundfold.core.recordings import Recording
from soundfold.features.store import FeatureStore
from soundfold.io.hdf5 import FRAMES_PER_READ, new_hdf5, open_hdf5, read_frames
from soundfold.models.targets import reviewed_frames

CONSTANT_BELOW = 1e-4  # relative to the mean: what float32 cannot tell from rounding


class Normalizer(NamedTuple):
    mean: np.ndarray
    std: np.ndarray

    def apply(self, frames: np.ndarray) -> np.ndarray:
        """Standardise [frames, size]."""
        return (frames - self.mean) / self.std


def write_normalizers(path: Path, recordings: list[Recording], store: FeatureStore, per_class: Sequence[str]) -> None:
    """With `per_class`, row i is of the recordings that were reviewed for class i. Else there is one row, of all."""
    subsets = [[each for each in recordings if each.reviewed_for(label)] for label in per_class] or [recordings]
    rows = [fit_normalizer(_reviewed_blocks(subset, store), store.extractor.size) for subset in subsets]
    with new_hdf5(path) as file:
        file["mean"], file["std"] = map(np.stack, zip(*rows, strict=True))
        if per_class:
            file["classes"] = list(per_class)


def read_normalizer(path: str | Path, classes: Sequence[str]) -> Normalizer:
    """The row for a model of `classes`."""
    with open_hdf5(path) as file:
        row = list(file["classes"].asstr()).index(classes[0]) if "classes" in file else 0
        return Normalizer(file["mean"][row], file["std"][row])


def _reviewed_blocks(recordings: list[Recording], store: FeatureStore) -> Iterator[np.ndarray]:
    for recording in progress(recordings, len(recordings), "files"):
        with store.frames(recording.audio) as stored:
            reviewed = reviewed_frames(recording, store.extractor.clock, len(stored))
            for index, block in enumerate(read_frames(stored)):
                yield block[reviewed[index * FRAMES_PER_READ :][: len(block)]]


def fit_normalizer(blocks: Iterable[np.ndarray], size: int) -> Normalizer:
    """From blocks of [frames, size], in one pass. A constant feature gets a deviation of 1."""
    count, shift, total, squares = 0, np.zeros(size), np.zeros(size), np.zeros(size)
    for block in filter(len, blocks):
        if not count:
            shift = block.mean(axis=0, dtype=np.float64)  # keeps the sum of squares small
        centred = block - shift
        count += len(block)
        total += centred.sum(axis=0)
        squares += np.einsum("ij,ij->j", centred, centred)
    mean = shift + total / max(count, 1)
    std = np.sqrt(np.maximum(squares - total**2 / max(count, 1), 0) / max(count - 1, 1))
    std[std < CONSTANT_BELOW * np.maximum(1, np.abs(mean))] = 1
    return Normalizer(mean.astype(np.float32), std.astype(np.float32))
