"""A task's recordings as jobs get them: some rows of one file, with only the columns that a stage may know."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np

from soundfold.core.digests import bytes_digest, digest, row_digests
from soundfold.core.files import write_text
from soundfold.core.layout import stored
from soundfold.core.recordings import Audio, Recording
from soundfold.core.spans import length

Classes = tuple[str, ...]
BLANK = Recording("", Audio("", "", 0, 0), "", "", (), ())
EVERY_COLUMN = Recording._fields
# What a model learns from.
TRAINING_COLUMNS = ("audio", "group", "events", "reviewed", "classes", "sample", "unsure", "weak", "round")


@dataclass(frozen=True, eq=False)
class Selection:
    """Its digest covers exactly what `read` gives, but for where the audio lies.

    So a stage cannot depend on what its digest leaves out: no model sees a held-out label, even by mistake.
    """

    file: str
    indices: list[int]
    columns: tuple[str, ...]
    only: Classes | None  # the classes whose events and reviews it shows; None for all
    digest: str
    rows: Any = None  # the Rows that it was taken from, while planning

    def read(self) -> list[Recording]:
        """The recordings, with their other columns blank."""
        return [BLANK._replace(**{column: getattr(each, column) for column in self.columns}) for each in self.whole()]

    def whole(self) -> list[Recording]:
        """With all their columns, for telling a person what has changed."""
        lines = _lines(self.file)
        recordings = [Recording.from_json(json.loads(lines[index])) for index in self.indices]
        return [each.seen_for(self.only) for each in recordings] if self.only else recordings

    def total(self, amount: Literal["seconds", "reviewed", "events"]) -> float:
        """While planning: their seconds of audio, reviewed seconds, or number of events."""
        return float(self.rows.amounts[amount][self.indices].sum())


class Rows:
    """Recordings in one file, a line each, so that a job parses only its own."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        self._columns: dict[tuple[str, Classes | None], np.ndarray] = {}

    def select(
        self, indices: Sequence[int] | None = None, columns: Sequence[str] = EVERY_COLUMN, only: Classes | None = None
    ) -> Selection:
        """Some rows, by default all."""
        indices = list(range(len(self.recordings)) if indices is None else indices)
        return Selection(self.file, indices, tuple(columns), only, self._digest(indices, columns, only), self)

    @cached_property
    def file(self) -> str:
        """Where `write` puts them."""
        everything = self._digest(slice(None), EVERY_COLUMN, None)
        return stored(
            "rows", digest(EVERY_COLUMN, everything, [tuple(each.audio) for each in self.recordings]), ".jsonl"
        )

    def write(self) -> None:
        """Write the file, unless it is there."""
        if not os.path.exists(self.file):
            write_text(Path(self.file), "\n".join(map(json.dumps, self.recordings)))

    @cached_property
    def amounts(self) -> dict[str, np.ndarray]:
        """What `Selection.total` adds up."""
        return {
            "seconds": np.array([each.audio.seconds for each in self.recordings]),
            "reviewed": np.array([length(each.reviewed) for each in self.recordings]),
            "events": np.array([len(each.events) for each in self.recordings]),
        }

    def _digest(self, indices: list[int] | slice, columns: Sequence[str], only: Classes | None) -> str:
        chosen = indices if isinstance(indices, slice) else np.array(indices, np.intp)
        return digest({column: bytes_digest(self._column(column, only)[chosen].tobytes()) for column in columns})

    def _column(self, column: str, only: Classes | None) -> np.ndarray:
        key = column, only if column in BY_CLASS else None
        if key not in self._columns:
            self._columns[key] = np.array(row_digests(map(cell_reader(*key), self.recordings)), np.uint64)
        return self._columns[key]


def _events(only: Classes | None, recording: Recording) -> object:
    return [tuple(event) for event in recording.events if not only or event.label in only]


def _reviewed_classes(only: Classes | None, recording: Recording) -> object:
    if not only:
        return recording.classes
    return [] if recording.classes is None else [label for label in only if label not in recording.classes]


# The columns of which a model for some classes sees only a part.
BY_CLASS = {"events": _events, "classes": _reviewed_classes}


def cell_reader(column: str, only: Classes | None = None) -> Callable[[Recording], object]:
    """What gives all that a product can depend on in one column of a recording."""
    if column in BY_CLASS:
        return partial(BY_CLASS[column], only)
    return attrgetter("audio.digest" if column == "audio" else column)


@dataclass(eq=False)
class Split:
    """Which rows a model trains on, and which it is tested on."""

    title: str
    rows: Rows
    training: list[int]
    test: list[int]

    @cached_property
    def trained(self) -> list[Recording]:
        """The recordings that it trains on."""
        return [self.rows.recordings[row] for row in self.training]

    def reviewed_for(self, rows: list[int], classes: Classes) -> list[int]:
        """Those of `rows` that were reviewed for any of `classes`."""
        wanted, recordings = set(classes), self.rows.recordings
        return [row for row in rows if (own := recordings[row].classes) is None or not wanted.isdisjoint(own)]


def fold_split(rows: Rows, fold: str) -> Split:
    """With one fold held out. Published folds may part a group, and then none of it trains."""
    test = [row for row, each in enumerate(rows.recordings) if each.fold == fold]
    tested = {rows.recordings[row].group for row in test}
    training = [row for row, each in enumerate(rows.recordings) if each.group not in tested and each.reviewed]
    return Split(f"fold {fold}", rows, training, test)


def halved(split: Split) -> Split:
    """With every other training recording of each set of classes."""
    recordings = split.rows.recordings

    def order(row: int) -> tuple[object, ...]:
        return (
            recordings[row].weak,
            sorted({event.label for event in recordings[row].events}),
            recordings[row].audio.digest,
        )

    return Split(f"half of {split.title}", split.rows, sorted(sorted(split.training, key=order)[::2]), split.test)


def up_to_round(split: Split, last: int) -> Split:
    """As it was before the later rounds of review, but with today's held-out recordings."""
    training = [row for row in split.training if (split.rows.recordings[row].round or 0) <= last]
    return Split(f"{split.title} after round {last}", split.rows, training, split.test)


def all_data_split(rows: Rows) -> Split:
    """With nothing held out."""
    return Split("all data", rows, [row for row, each in enumerate(rows.recordings) if each.reviewed], [])


def random_frame_split(rows: Rows) -> Split:
    """The thesis's protocol. It leaks, as neighbouring frames of one recording end up on both sides."""
    reviewed = [each for each in rows.recordings if each.reviewed]
    both = [*(each._replace(sample="kept") for each in reviewed), *(each._replace(sample="drawn") for each in reviewed)]
    return Split("random frames", Rows(both), list(range(len(reviewed))), list(range(len(reviewed), len(both))))


@lru_cache(maxsize=2)
def _lines(file: str) -> list[bytes]:
    return Path(file).read_bytes().splitlines()
