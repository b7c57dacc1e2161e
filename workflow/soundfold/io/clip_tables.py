"""Tables that list recordings, each with its label, group, fold and reviewed classes."""

from collections.abc import Callable
from typing import NamedTuple

from soundfold.config.task import Data
from soundfold.io.annotations import columns
from soundfold.io.annotations.label_studio import audio_name
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Sheet, Table
from soundfold.io.times import is_time

GROUP_HEADINGS, FOLD_HEADINGS = ("group", "groups", "group id"), ("fold", "folds", "split")
SOURCE_HEADINGS = ("src file", "fsid", "identifier")  # the groups of ESC-50, UrbanSound8K and TAU's scenes
ROWS_LOOKED_AT = 50


class FileTable(NamedTuple):
    """A table, and its columns of files and of labels."""

    table: Table
    file: int
    label: int | None

    @property
    def files(self) -> list[str]:
        """The name on each row."""
        names = self.table.values(self.file)
        return names if self.table.find(["annotation id"]) is None else list(map(audio_name, names))


def read_file_table(sheet: Sheet, data: Data, is_recording: Callable[[str], bool] = is_audio) -> FileTable | None:
    """Its signature is a column of files: known by its heading, or beside the labels by what it holds.

    Without a header, it is rows of an audio file and a word.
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
        return None if file is None else FileTable(table, file, label)
    rows = sheet.lines
    if not rows or not all(is_audio(cells[0]) for _, cells in rows):
        return None
    table = sheet.by_position(rows)
    if (data.label_column or "").isdecimal():
        return FileTable(table, 0, table.chosen(data.label_column))
    worded = len(table.headings) > 1 and not all(map(is_time, filter(None, table.values(1))))
    whole_numbers = len(table.headings) == 2 and all(map(str.isdecimal, table.values(1)))
    return FileTable(table, 0, 1 if worded or whole_numbers else None)


def column_of_recordings(table: Table, is_recording: Callable[[str], bool]) -> int | None:
    """The first column in which most of the first cells name a recording."""
    for index in range(len(table.headings)):
        cells = [row[index] for _, row in table.rows[:ROWS_LOOKED_AT]]
        if 2 * sum(is_recording(cell) for cell in set(cells) if cell) > len(set(cells)):
            return index
    return None
