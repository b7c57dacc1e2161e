"""Features on disk: a folder for each extractor, with its filters and one HDF5 for each audio file."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path

import h5py
import numpy as np

from soundfold.core.digests import audio_digest, digest, file_digest, plain
from soundfold.core.errors import InputError
from soundfold.core.files import atomic, link_or_copy
from soundfold.core.layout import FEATURES, STORE_NAME, feature_file
from soundfold.core.recordings import Audio
from soundfold.core.source import source_digest
from soundfold.features.encoders import Encoder
from soundfold.features.extractor import Extractor, Filters
from soundfold.io.audio import read_blocks, read_part, read_span
from soundfold.io.hdf5 import new_hdf5, open_hdf5, read_arrays, read_frames, write_arrays, write_frames

MOST_SAMPLES_KEPT = 2**25  # 12 minutes at 44.1 kHz; a longer file is decoded for each extractor
FILTERS = "filters.h5"


class FeatureStore:
    def __init__(self, folder: str | Path, extractor: Extractor, lenders: Sequence[str] = ()) -> None:
        """`lenders` are other stores. What they hold in a folder of the same name is not computed again."""
        self.folder, self.extractor = str(folder), extractor
        self.folders = [self.folder, *(os.path.join(each, os.path.basename(folder)) for each in lenders)]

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
        if lent := self.find(audio.digest):
            with atomic(Path(feature_file(self.folder, audio.digest))) as temporary:
                link_or_copy(lent, temporary)
            return
        if audio.start is None:
            source = audio.path, extractor.rate, audio.channel, None if audio.recipe else audio.digest
            short = audio.seconds * extractor.rate <= MOST_SAMPLES_KEPT
            frames = extractor.extract(_kept_samples(*source) if short else _samples(*source), self.filters)
        else:
            frames = self._of_excerpt(audio, audio.start)
        with new_hdf5(Path(feature_file(self.folder, audio.digest))) as file:
            write_frames(file, "features", frames)
            file.attrs.update(settings=extractor.model_dump_json(), hop_seconds=extractor.clock.hop_seconds)

    def find(self, audio_digest: str) -> str | None:
        """The file with the features of some audio, here or at a lender."""
        return next(filter(os.path.exists, (feature_file(each, audio_digest) for each in self.folders)), None)

    def _of_excerpt(self, audio: Audio, start: float) -> Iterator[np.ndarray]:
        """An encoder's are frames of the whole file, so that they need not be computed if those are at hand."""
        extractor, clock = self.extractor, self.extractor.clock
        if not isinstance(extractor, Encoder):
            return extractor.extract([read_part(audio, 0, audio.seconds, rate=extractor.rate)], self.filters)
        first = math.floor(clock.position(start) + 0.5)
        stop = max(first + 1, math.floor(clock.position(start + audio.seconds) + 0.5))
        if whole := self.find(audio.of):
            with open_hdf5(whole) as file:
                return iter([file["features"][first:stop]])
        begin, end = extractor.heard_for(first, stop)
        samples = read_span(audio.path, clock.time(begin), clock.time(end), rate=extractor.rate, channel=audio.channel)
        return iter([np.concatenate(list(extractor.extract([samples], self.filters)))[first - begin : stop - begin]])

    @contextmanager
    def frames(self, audio: Audio) -> Iterator[h5py.Dataset]:
        """One file's features, [frames, values], to be read in parts."""
        with open_hdf5(feature_file(self.folder, audio.digest)) as file:
            yield file["features"]

    def blocks(self, audio: Audio) -> Iterator[np.ndarray]:
        """One file's features in blocks."""
        with self.frames(audio) as stored:
            yield from read_frames(stored)


@cache
def folder_name(extractor: Extractor) -> str:
    """A digest of an extractor's settings and code. It is the same in every store."""
    code = source_digest(FeatureStore, type(extractor), methods=("write_filters", "compute"))
    return digest({key: plain(value) for key, value in extractor.identity().items()}, code)


def stores_near(*folders: Path) -> list[str]:
    """Those of the searches and projects in the current folder and in `folders`, and directly below them."""
    patterns = (f"{STORE_NAME}/{FEATURES}", f"*/{STORE_NAME}/{FEATURES}")
    return sorted({os.path.abspath(each) for own in (Path(), *folders) for form in patterns for each in own.glob(form)})


def _samples(path: str, rate: int, channel: int | None, planned: str | None) -> Iterator[np.ndarray]:
    yield from read_blocks(path, rate=rate, channel=channel)
    # A job can wait in a queue for hours. Features under the digest of other bytes would stay wrong for good.
    if planned and audio_digest(file_digest(path), channel) != planned:
        raise InputError(f"{path}: changed after the run was planned. Run the same command again.")


@lru_cache(maxsize=1)
def _kept_samples(path: str, rate: int, channel: int | None, planned: str | None) -> list[np.ndarray]:
    """A job computes all its features of one file in a row, and so decodes it once."""
    return list(_samples(path, rate, channel, planned))
