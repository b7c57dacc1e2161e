"""One model's frame scores for many recordings, in one HDF5."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from soundfold.data.catalogue import Audio
from soundfold.features.clock import Clock
from soundfold.features.store import new_hdf5, open_hdf5, read_frames, write_frames
from soundfold.models.probability import Scale


def write_scores(path: Path, scale: Scale, scores: Iterable[tuple[Audio, Iterable[np.ndarray]]]) -> None:
    rows: dict[str, tuple[int, int]] = {}

    def end_to_end() -> Iterator[np.ndarray]:
        reached = 0
        yield np.zeros((0, len(scale.classes)), np.float32)
        for audio, blocks in scores:
            start = reached
            for block in blocks:
                reached += len(block)
                yield block
            rows[audio.digest] = start, reached

    with new_hdf5(path) as file:
        write_frames(file, "scores", end_to_end())
        file["about"] = json.dumps({"scale": scale, "rows": rows})


class Scores:
    def __init__(self, file: h5py.File) -> None:
        about = json.loads(file["about"][()])
        classes, kind, log_scale, clock = about["scale"]
        self.scale = Scale(tuple(classes), kind, log_scale, Clock(*clock))
        self._rows, self._values = about["rows"], file["scores"]

    def __contains__(self, audio: Audio) -> bool:
        return audio.digest in self._rows

    def blocks(self, audio: Audio) -> Iterator[np.ndarray]:
        return read_frames(self._values, *self._rows[audio.digest])

    def whole(self, audio: Audio) -> np.ndarray:
        return self._values[slice(*self._rows[audio.digest])]


@contextmanager
def open_scores(path: Path) -> Iterator[Scores]:
    with open_hdf5(path) as file:
        yield Scores(file)
