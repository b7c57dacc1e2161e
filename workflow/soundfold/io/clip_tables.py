"""Tables that list recordings, each with its label, group, fold and reviewed classes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from soundfold.config.task import Data
from soundfold.core.errors import InputError
from soundfold.io.annotations import columns
from soundfold.io.annotations.headed import ABSENT, PRESENT, UNSURE
from soundfold.io.annotations.label_studio import audio_name
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Sheet, Table, heading_key
from soundfold.io.times import is_time

GROUP_HEADINGS, FOLD_HEADINGS = ("group", "groups", "group id"), ("fold", "folds", "split")
SOURCE_HEADINGS = ("src file", "fsid", "identifier")  # the groups of ESC-50, UrbanSound8K and TAU's scenes
ROWS_LOOKED_AT = 50
MOST_STRAYS = 0.25  # the share of other cells with which a column still looks like one of 0 and 1
MORE_LABELS = re.compile(r"secondarylabels?|(label|tag|species|class)\d{1,2}")
OPEN = {*UNSURE, "?", *map(str.casefold, columns.MISSING)}


class FileTable(NamedTuple):
    """A table, and its columns of files and of labels."""

    table: Table
    file: int
    label: int | None
    more_labels: tuple[int, ...] = ()  # further columns of tags, such as BirdCLEF's secondary_labels
    by_class: tuple[int, ...] = ()  # columns of 0 and 1, each for the tag in its heading

    @property
    def label_columns(self) -> list[int]:
        """All that say what a file holds."""
        return [*([] if self.label is None else [self.label]), *self.more_labels, *self.by_class]

    def labels(self) -> list[tuple[tuple[str, ...], tuple[str, ...] | None]]:
        """Each row's label cells, and its known classes where it leaves some open."""
        if not self.by_class:
            own = self.label_columns
            return [(tuple(filter(None, (cells[index] for index in own))), None) for _, cells in self.table.rows]
        names, rows = {index: self.table.headings[index] for index in self.by_class}, []
        for _, cells in self.table.rows:
            states = {name: cells[index].casefold() for index, name in names.items() if cells[index] != "0"}
            unknown = {name for name, state in states.items() if state in OPEN}
            known = tuple(name for name in names.values() if name not in unknown) if unknown else None
            rows.append((tuple(name for name, state in states.items() if state in PRESENT), known))
        return rows

    @property
    def files(self) -> list[str]:
        """The name on each row."""
        names = self.table.values(self.file)
        return names if self.table.find(["annotation id"]) is None else list(map(audio_name, names))


def read_file_table(
    sheet: Sheet, data: Data, is_recording: Callable[[str], bool] = is_audio, *, tags: bool = False
) -> FileTable | None:
    """Its signature is a column of files: known by its heading, or beside the labels by what it holds.

    Without a header, it is rows of an audio file and a word. `tags` may lie in several columns.
    """
    files, labels = (
        [*filter(None, [chosen]), *usual]
        for chosen, usual in ((data.file_column, columns.FILE_HEADINGS), (data.label_column, columns.LABEL_HEADINGS))
    )
    if header := sheet.header(files, labels) or sheet.header(files) or sheet.header(labels):
        table = sheet.table(header)
        file = table.find(files)
        file = column_of_recordings(table, is_recording) if file is None else file
        filled = [index for index in table.find_all(labels[:1] if data.label_column else labels) if index != file]
        label = next((index for index in filled if any(table.values(index))), None)
        found = None if file is None else FileTable(table, file, label)
        return _with_columns_of_tags(found, data) if found and tags and not data.label_column else found
    rows = sheet.lines
    if not rows or not all(is_audio(cells[0]) for _, cells in rows):
        return None
    table = sheet.by_position(rows)
    if (data.label_column or "").isdecimal():
        return FileTable(table, 0, table.chosen(data.label_column))
    worded = len(table.headings) > 1 and not all(map(is_time, filter(None, table.values(1))))
    whole_numbers = len(table.headings) == 2 and all(map(str.isdecimal, table.values(1)))
    return FileTable(table, 0, 1 if worded or whole_numbers else None)


def _with_columns_of_tags(found: FileTable, data: Data) -> FileTable:
    table = found.table
    roles = table.find_all([*GROUP_HEADINGS, *SOURCE_HEADINGS, *FOLD_HEADINGS, "classes", *columns.NO_CLASS])
    others = table.others(found.file, found.label, *roles, *map(table.chosen, (data.group_column, data.fold_column)))
    if found.label is None and len(by_class := _class_columns(table, others)) > 1:
        return found._replace(by_class=tuple(by_class))
    more = (index for index in others if MORE_LABELS.fullmatch(heading_key(table.headings[index])))
    return found._replace(more_labels=tuple(more))


def _class_columns(table: Table, others: list[int]) -> list[int]:
    """Those of 0 and 1. A stray cell must not drop a class in silence."""
    cells, states = list(zip(*(row for _, row in table.rows), strict=False)), PRESENT | ABSENT | OPEN
    strays = {index: {each for each in set(cells[index]) if each.casefold() not in states} for index in others}
    clean = [index for index in others if not strays[index]]
    for index in others if clean else ():
        wrong = [row for row, each in enumerate(cells[index]) if each in strays[index]] if strays[index] else []
        if 0 < len(wrong) <= MOST_STRAYS * len(table.rows) and "0" in cells[index]:
            raise InputError(
                f"{table.places[wrong[0]]}: expected 0 or 1 under {table.names([index])}, not "
                f"'{cells[index][wrong[0]][:40]}'. Correct it, or if that column is no class, remove it."
            )
    return clean


def column_of_recordings(table: Table, is_recording: Callable[[str], bool]) -> int | None:
    """The first column in which most of the first cells name a recording."""
    for index in range(len(table.headings)):
        cells = [row[index] for _, row in table.rows[:ROWS_LOOKED_AT]]
        if 2 * sum(is_recording(cell) for cell in set(cells) if cell) > len(set(cells)):
            return index
    return None
