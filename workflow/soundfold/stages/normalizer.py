"""One fold's feature statistics: a row for each set of classes that is trained apart."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from soundfold.config.features import Features
from soundfold.data.catalogue import Recording
from soundfold.features.clock import Clock
from soundfold.features.store import FRAMES_PER_READ, new_hdf5, open_hdf5, read_frames, stored_features
from soundfold.models.normalizer import Normalizer, fit_normalizer
from soundfold.models.reviewed import reviewed_frames
from soundfold.progress import progress


def compute_normalizer(
    product: Path, *, recordings: list[Recording], features: Features, folder: str, per_class: list[str]
) -> None:
    """With `per_class`, row i is of the recordings that were reviewed for class i. Else there is one row, of all."""
    subsets = [[each for each in recordings if each.reviewed_for(label)] for label in per_class] or [recordings]
    rows = [fit_normalizer(_frames(subset, folder, Clock.of(features)), features.size) for subset in subsets]
    with new_hdf5(product) as file:
        file["mean"], file["std"] = map(np.stack, zip(*rows, strict=True))
        if per_class:
            file["classes"] = per_class


def read_normalizer(path: Path, classes: list[str]) -> Normalizer:
    with open_hdf5(path) as file:
        row = list(file["classes"].asstr()).index(classes[0]) if "classes" in file else 0
        return Normalizer(file["mean"][row], file["std"][row])


def _frames(recordings: list[Recording], folder: str, clock: Clock) -> Iterator[np.ndarray]:
    for recording in progress(recordings, len(recordings), "files"):
        with stored_features(folder, recording.audio) as stored:
            reviewed = reviewed_frames(recording, clock, len(stored))
            for index, block in enumerate(read_frames(stored)):
                yield block[reviewed[index * FRAMES_PER_READ :][: len(block)]]
