"""Generated input for the benchmarks: noise with faint tones. Half the files are for training."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from soundfold.io.audio import read_span, sample_rate
from soundfold.io.tables import read_own_table, write_table


def generate(folder: Path, files: int, seconds: float, rate: int, seed: int, classes: int, every: float) -> list[str]:
    """A tone in each piece of `every` seconds. Gives the files' names."""
    rng, piece = np.random.default_rng(seed), min(seconds, every)
    length = round(piece * rate)
    noise = rng.normal(0, 600, length + max(length, 2**20)).astype(np.int16)
    time = np.arange(round(length / 8)) / rate
    tones = [np.sin(2 * np.pi * rate * (0.02 + 0.3 * label / classes) * time) for label in range(classes)]
    names, events = [f"{index // 1000}/{index}.wav" for index in range(files)], []
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(folder / name, "w", rate, 1, "PCM_16") as file:
            for start in piece * np.arange(round(seconds / piece)):
                samples = noise[rng.integers(len(noise) - length) :][:length].copy()
                label, at = int(rng.integers(classes)), int(rng.integers(length - len(time)))
                samples[at : at + len(time)] += (rng.uniform(30, 400) * tones[label]).astype(np.int16)
                file.write(samples)
                events.append((name, float(start + at / rate), float(start + (at + len(time)) / rate), f"tone{label}"))
    folds = ((name, ("train", "test")[index % 2]) for index, name in enumerate(names))
    write_table(folder / "files.tsv", ("file", "fold"), folds)
    write_table(folder / "events.tsv", ("file", "onset", "offset", "label"), events)
    return names


def write_score_tables(folder: Path, names: list[str], seconds: float, seed: int, classes: int) -> None:
    rng, onsets = np.random.default_rng(seed), np.arange(round(seconds * 50)) / 50
    header = ("onset", "offset", *(f"tone{label}" for label in range(classes)))
    for name in names:
        rows = np.column_stack([onsets, onsets + 0.02, rng.random((len(onsets), classes)) ** 16])
        write_table((folder / name).with_suffix(".tsv"), header, rows.tolist())


def write_examples(folder: Path, corpus: Path) -> None:
    """The first five events of each class, as clips."""
    counts = Counter[str]()
    for name, onset, offset, label in read_own_table(corpus / "events.tsv"):
        counts[label] += 1
        if counts[label] <= 5:
            (folder / label).mkdir(parents=True, exist_ok=True)
            samples = read_span(corpus / name, float(onset), float(offset), rate=(rate := sample_rate(corpus / name)))
            soundfile.write(folder / label / f"{counts[label]}.wav", samples, rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument, kind in (("folder", Path), ("files", int), ("seconds", float), ("rate", int), ("seed", int)):
        parser.add_argument(argument, type=kind)
    parser.add_argument("--classes", type=int, default=3)
    parser.add_argument("--every", type=float, default=10, help="seconds between tones")
    parser.add_argument("--score-tables", type=Path, help="a folder for random scores")
    parser.add_argument("--examples", type=Path, help="a folder for clips of each class")
    given = parser.parse_args()
    written = generate(given.folder, given.files, given.seconds, given.rate, given.seed, given.classes, given.every)
    if given.examples:
        write_examples(given.examples, given.folder)
    if given.score_tables:
        write_score_tables(given.score_tables, written, given.seconds, given.seed, given.classes)
