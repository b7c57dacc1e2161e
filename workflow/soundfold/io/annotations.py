"""One reader for every annotation format."""

from pathlib import Path

from soundfold.io.event_lists import read_event_list
from soundfold.io.event_tables import read_event_table
from soundfold.io.marks import Annotation
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet
from soundfold.io.textgrid import read_textgrid

ANNOTATION_SUFFIXES = (".textgrid", ".lab", ".ann", *TABLE_SUFFIXES)


def is_textgrid(name: str | Path) -> bool:
    """By its suffix."""
    return str(name).lower().endswith(".textgrid")


def read_annotation(path: Path, *, tier: str | None = None, label_column: str | None = None) -> Annotation:
    """The marks in a TextGrid, a table with headings, or a plain list of events."""
    if is_textgrid(path):
        return read_textgrid(path, tier)
    sheet = Sheet(path)
    return read_event_table(sheet, label_column) or read_event_list(sheet)
