"""Recordings that a search takes for embedded: python -m benchmarks.embeddings AUDIO OUT FILES SEED."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from soundfold.core.layout import FEATURES, STORE_NAME, feature_file
from soundfold.core.recordings import Audio
from soundfold.features.encoders.files import located
from soundfold.features.kept import KeptEmbeddings
from soundfold.features.store import folder_name
from soundfold.features.types import PUBLISHED
from soundfold.io.hdf5 import new_hdf5, write_frames

SECONDS, RATE = 600, 8000


class Generated(KeptEmbeddings):
    def compute(self, audio: Audio) -> None:
        rng, frames = np.random.default_rng(int(audio.digest, 16)), round(self.extractor.clock.frames_in(audio.seconds))
        with new_hdf5(Path(feature_file(self.folder, audio.digest))) as file:
            write_frames(file, "features", [rng.random((frames, self.extractor.size), np.float32)])


def near_silence(folder: Path, files: int, seed: int) -> Iterator[str]:
    """FLAC files, which take hardly any room."""
    rng, samples = np.random.default_rng(seed), np.zeros(SECONDS * RATE, np.int16)
    for index in range(files):
        (path := folder / f"site{index % 10}/{index}.flac").parent.mkdir(parents=True, exist_ok=True)
        samples[:100] = rng.integers(-99, 99, 100)
        soundfile.write(path, samples, RATE, compression_level=0)
        yield str(path)


if __name__ == "__main__":
    encoder = located(PUBLISHED["birdnet"], None, fetch=True)
    store = Generated(Path(sys.argv[2], STORE_NAME, FEATURES, folder_name(encoder)), encoder)
    for recording in near_silence(Path(sys.argv[1]).absolute(), int(sys.argv[3]), int(sys.argv[4])):
        store.embed(recording, None)
