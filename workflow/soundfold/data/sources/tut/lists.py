"""TUT's lists, which are tab-separated and have no header."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from soundfold.core.recordings import Audio, Event
from soundfold.io.annotations import read_annotation
from soundfold.io.sheets import Sheet

FOLDS = ("1", "2", "3", "4")
# From a folder and names in it to the readable audio among them. The others become problems.
Identify = Callable[[Path, Iterable[str]], dict[str, Audio]]


def read_pairs(path: Path) -> dict[str, str]:
    """The second column, if there is one, by the first."""
    return {cells[0]: cells[1] if len(cells) > 1 else "" for _, cells in Sheet(path).cells("\t")}


def read_events(path: Path) -> dict[str, list[Event]]:
    """By file, with those that have none."""
    annotation = read_annotation(path)
    events: dict[str, list[Event]] = defaultdict(list, {name: [] for name in annotation.files})
    for mark in annotation.marks:
        events[mark.file].append(Event(mark.onset, mark.offset, mark.label))
    return events
