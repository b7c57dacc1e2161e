"""Arrays and streams of frames in HDF5 files."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from soundfold.core.errors import InputError
from soundfold.core.files import atomic

FRAMES_PER_READ = 8192
VALUES_IN_ONE_WRITE = 2**20


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """Written through a Python file, so that a full disk is an OSError, and no file system lock is needed."""
    with atomic(path) as temporary, open(temporary, "w+b") as raw, h5py.File(raw, "w") as file:
        yield file


def open_hdf5(path: str | Path) -> h5py.File:
    """For reading, without a lock, as no product changes once written."""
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
    """A dataset's rows, in blocks."""
    stop = len(dataset) if stop is None else stop
    for first in range(start, stop, FRAMES_PER_READ):
        yield dataset[first : min(stop, first + FRAMES_PER_READ)]


def write_arrays(file: h5py.Group, name: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Write `arrays` as the group `name`."""
    group = file.create_group(name)
    for key, array in arrays.items():
        group[key] = array


def read_arrays(file: h5py.Group, name: str) -> dict[str, np.ndarray]:
    """The arrays in the group `name`."""
    return {key: array[()] for key, array in file[name].items()}
