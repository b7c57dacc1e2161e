"""Generated input for the benchmarks: python -m benchmarks.corpus FOLDER FILES SECONDS RATE SEED [CLASSES]"""

import sys
from pathlib import Path

import numpy as np
import soundfile

from soundfold.formats.tables import write_table

PIECE_SECONDS = 10


def generate(folder: Path, files: int, seconds: float, rate: int, seed: int, classes: int = 3) -> None:
    """Noise with a faint tone in each piece of 10 s; half the files are for training."""
    rng, piece = np.random.default_rng(seed), min(seconds, PIECE_SECONDS)
    noise = rng.normal(0, 600, round(2 * piece * rate)).astype(np.int16)
    time = np.arange(round(piece * rate / 8)) / rate
    tones = [np.sin(2 * np.pi * rate * (0.02 + 0.3 * label / classes) * time) for label in range(classes)]
    names, events = [f"{index // 1000}/{index}.wav" for index in range(files)], []
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(folder / name, "w", rate, 1, "PCM_16") as file:
            for start in np.arange(0, seconds, piece):
                samples = noise[rng.integers(len(noise) // 2) :][: len(noise) // 2].copy()
                label = int(rng.integers(classes))
                at = int(rng.integers(len(samples) - len(time)))
                samples[at : at + len(time)] += (rng.uniform(30, 400) * tones[label]).astype(np.int16)
                file.write(samples)
                events.append((name, float(start + at / rate), float(start + (at + len(time)) / rate), f"tone{label}"))
    write_table(
        folder / "files.tsv",
        ("file", "fold"),
        ((name, ("train", "test")[index % 2]) for index, name in enumerate(names)),
    )
    write_table(folder / "events.tsv", ("file", "onset", "offset", "label"), events)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), *map(int, sys.argv[4:]))
