"""Features on disk: a folder for each extractor, with its filters and one HDF5 for each audio file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

import h5py
import numpy as np

from soundfold.core.digests import audio_digest, file_digest
from soundfold.core.errors import InputError
from soundfold.core.layout import feature_file
from soundfold.core.recordings import Audio
from soundfold.features.extractor import Extractor, Filters
from soundfold.io.audio import read_blocks, read_span
from soundfold.io.hdf5 import new_hdf5, open_hdf5, read_arrays, read_frames, write_arrays, write_frames

MOST_SAMPLES_KEPT = 2**25  # 12 minutes at 44.1 kHz; a longer file is decoded for each extractor
FILTERS = "filters.h5"


class FeatureStore:
    def __init__(self, folder: str | Path, extractor: Extractor) -> None:
        self.folder, self.extractor = str(folder), extractor

    @cached_property
    def filters(self) -> Filters:
        """Those that the features here are computed with."""
        with open_hdf5(Path(self.folder, FILTERS)) as file:
            return read_arrays(file, "filters")

    def write_filters(self) -> None:
        """Before any features are computed."""
        with new_hdf5(Path(self.folder, FILTERS)) as file:
            write_arrays(file, "filters", self.extractor.filters())

    def compute(self, audio: Audio) -> None:
        """Write the features of one file."""
        extractor = self.extractor
        source = audio.path, extractor.rate, audio.channel, None if audio.recipe else audio.digest
        short = audio.seconds * extractor.rate <= MOST_SAMPLES_KEPT
        if audio.start is None:
            samples = _kept_samples(*source) if short else _samples(*source)
        else:
            span = audio.start, audio.start + audio.seconds
            samples = [read_span(audio.path, *span, rate=extractor.rate, channel=audio.channel)]
        frames = extractor.extract(samples, self.filters)
        with new_hdf5(Path(feature_file(self.folder, audio.digest))) as file:
            write_frames(file, "features", frames)
            file.attrs.update(settings=extractor.model_dump_json(), hop_seconds=extractor.clock.hop_seconds)

    @contextmanager
    def frames(self, audio: Audio) -> Iterator[h5py.Dataset]:
        """One file's features, [frames, values], to be read in parts."""
        with open_hdf5(feature_file(self.folder, audio.digest)) as file:
            yield file["features"]

    def blocks(self, audio: Audio) -> Iterator[np.ndarray]:
        """One file's features in blocks."""
        with self.frames(audio) as stored:
            yield from read_frames(stored)


def _samples(path: str, rate: int, channel: int | None, planned: str | None) -> Iterator[np.ndarray]:
    yield from read_blocks(path, rate=rate, channel=channel)
    # A job can wait in a queue for hours. Features under the digest of other bytes would stay wrong for good.
    if planned and audio_digest(file_digest(path), channel) != planned:
        raise InputError(f"{path}: changed after the run was planned. Run the same command again.")


@lru_cache(maxsize=1)
def _kept_samples(path: str, rate: int, channel: int | None, planned: str | None) -> list[np.ndarray]:
    """A job computes all its features of one file in a row, and so decodes it once."""
    return list(_samples(path, rate, channel, planned))
