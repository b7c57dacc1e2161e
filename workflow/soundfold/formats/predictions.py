"""The table of a system's held-out predictions."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from soundfold.data.catalogue import Event, Recording
from soundfold.formats.tables import read_own_table, write_table

HEADER = ("file", "onset", "offset", "label", "confidence", "fold")
Found = tuple[float, float, str, float]


def write_predictions(path: Path, predictions: Iterable[tuple[Recording, Sequence[Found]]]) -> None:
    """A recording with no detections has a row with its name and fold alone."""

    def rows() -> Iterator[Sequence[object]]:
        for recording, detections in predictions:
            for detection in detections:
                yield recording.name, *detection, recording.fold
            if not detections:
                yield recording.name, "", "", "", "", recording.fold

    write_table(path, HEADER, rows())


def read_predictions(path: Path, recordings: Iterable[Recording]) -> list[list[Found]]:
    found = defaultdict(list)
    for file, onset, offset, label, confidence, fold in read_own_table(path):
        if label:
            found[file, fold].append((float(onset), float(offset), sys.intern(label), float(confidence)))
    return [found[recording.name, recording.fold] for recording in recordings]


def as_events(detections: Iterable[Found]) -> list[Event]:
    return [Event(onset, offset, label) for onset, offset, label, _ in detections]
