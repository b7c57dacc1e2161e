"""Frames on disk: one HDF5 for each audio file and feature setting."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from soundfold.data.catalogue import Audio
from soundfold.errors import InputError
from soundfold.files import atomic
from soundfold.layout import feature_file

FRAMES_PER_READ = 8192
VALUES_IN_ONE_WRITE = 2**20


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """Written through a Python file, so that a full disk is an OSError, and no file system lock is needed."""
    with atomic(path) as temporary, open(temporary, "w+b") as raw, h5py.File(raw, "w") as file:
        yield file


def open_hdf5(path: str | Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        raise InputError(f"{path}: missing or damaged. Delete it, and the next run makes it again.") from None


def write_frames(file: h5py.Group, name: str, blocks: Iterable[np.ndarray]) -> None:
    """Short streams are written at once, which is faster; long ones are appended as they come."""
    stream, start, values = iter(blocks), [], 0
    for block in stream:
        start.append(block)
        values += block.size
        if values > VALUES_IN_ONE_WRITE:
            break
    else:
        file.create_dataset(name, data=np.concatenate(start))
        return
    width = start[0].shape[1]
    dataset = file.create_dataset(name, (0, width), np.float32, maxshape=(None, width), chunks=(1024, width))
    for block in itertools.chain(start, stream):
        dataset.resize(len(dataset) + len(block), axis=0)
        dataset[len(dataset) - len(block) :] = block


def read_frames(dataset: h5py.Dataset, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
    stop = len(dataset) if stop is None else stop
    for first in range(start, stop, FRAMES_PER_READ):
        yield dataset[first : min(stop, first + FRAMES_PER_READ)]


@contextmanager
def stored_features(folder: str, audio: Audio) -> Iterator[h5py.Dataset]:
    with open_hdf5(feature_file(folder, audio.digest)) as file:
        yield file["features"]
