"""Our own tab-separated tables, those of held-out predictions among them."""

import csv
import io
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from soundfold.core.files import atomic
from soundfold.core.recordings import Event, Found, Recording

# Spreadsheets run a cell that starts so as a formula. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[=+@-].", re.DOTALL)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = "\t") -> None:
    """As a file, whole or not at all."""
    with atomic(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        print_table(file, header, rows, separator)


def print_table(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = "\t") -> None:
    """With an apostrophe before text that a spreadsheet would run."""
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerows(map(as_cell, row) for row in itertools.chain([header], rows))


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """What `write_table` would write."""
    print_table(text := io.StringIO(), header, rows)
    return text.getvalue()


def read_own_table(path: Path) -> Iterator[list[str]]:
    """The rows that `write_table` wrote, without the header."""
    with open(path, encoding="utf-8", newline="") as file:
        for row in itertools.islice(csv.reader(file, delimiter="\t"), 1, None):
            yield list(map(unescaped, row)) if "'" in "".join(row) else row


def unescaped(cell: str) -> str:
    """A cell without the apostrophe that `print_table` may have added."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def as_cell(value: object) -> object:
    """A number without needless digits, and text that no spreadsheet would run."""
    if isinstance(value, float):
        return "" if value != value else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


PREDICTION_HEADER = ("file", "onset", "offset", "label", "confidence", "fold")


def write_predictions(path: Path, predictions: Iterable[tuple[Recording, Sequence[Found]]]) -> None:
    """A recording with no detections has a row with its name and fold alone."""

    def rows() -> Iterator[Sequence[object]]:
        for recording, detections in predictions:
            start = recording.audio.start or 0
            for onset, offset, label, confidence in detections:
                yield recording.name, start + onset, start + offset, label, confidence, recording.fold
            if not detections:
                yield recording.name, "", "", "", "", recording.fold

    write_table(path, PREDICTION_HEADER, rows())


def read_predictions(path: Path, recordings: Iterable[Recording]) -> list[list[Found]]:
    """The held-out detections for each of `recordings`."""
    found = defaultdict(list)
    for file, onset, offset, label, confidence, fold in read_own_table(path):
        if label:
            found[file, fold].append((float(onset), float(offset), sys.intern(label), float(confidence)))
    return [_own(found[each.name, each.fold], each) for each in recordings]


def _own(found: list[Found], recording: Recording) -> list[Found]:
    """A file may have several hand-picked stretches, whose times count from the start of their excerpts."""
    if (start := recording.audio.start) is None or not recording.block:
        return found
    shifted = ((onset - start, offset - start, label, confidence) for onset, offset, label, confidence in found)
    first, last = recording.block[0] - 1e-5, recording.block[1] + 1e-5
    return [each for each in shifted if first <= each[0] and each[1] <= last and recording.reviewed_for(each[2])]


def as_events(detections: Iterable[Found]) -> list[Event]:
    """Detections without their confidence."""
    return [Event(onset, offset, label) for onset, offset, label, _ in detections]
