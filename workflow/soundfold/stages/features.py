"""One kind of features of one audio file."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from soundfold.audio.decode import read_blocks
from soundfold.config.features import Features
from soundfold.data.catalogue import Recording
from soundfold.digests import audio_digest, file_digest
from soundfold.errors import InputError
from soundfold.features.extract import extract
from soundfold.features.store import new_hdf5, write_frames

MOST_SAMPLES_KEPT = 2**25  # 12 minutes at 44.1 kHz; a longer file is decoded for each kind


def compute_features(product: Path, *, recording: Recording, kinds: list[Features], index: int) -> None:
    audio, features = recording.audio, kinds[index]
    source = audio.path, features.sample_rate, audio.channel, None if audio.recipe else audio.digest
    kept = len(kinds) > 1 and audio.seconds * features.sample_rate <= MOST_SAMPLES_KEPT
    with new_hdf5(product) as file:
        write_frames(file, "features", extract(_kept_samples(*source) if kept else _samples(*source), features))
        file.attrs.update(settings=features.model_dump_json(), hop_seconds=features.hop / features.sample_rate)


def _samples(path: str, rate: int, channel: int | None, planned: str | None) -> Iterator[np.ndarray]:
    yield from read_blocks(path, rate=rate, channel=channel)
    # A job can wait in a queue for hours. Features under the digest of other bytes would stay wrong for good.
    if planned and audio_digest(file_digest(path), channel) != planned:
        raise InputError(f"{path}: changed after the run was planned. Run the same command again.")


@lru_cache(maxsize=1)
def _kept_samples(path: str, rate: int, channel: int | None, planned: str | None) -> list[np.ndarray]:
    return list(_samples(path, rate, channel, planned))
