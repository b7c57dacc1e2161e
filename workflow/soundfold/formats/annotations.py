"""One reader for every annotation format."""

from pathlib import Path

from soundfold.formats.event_lists import read_event_list
from soundfold.formats.event_tables import read_event_table
from soundfold.formats.marks import Annotation
from soundfold.formats.sheets import TABLE_SUFFIXES, Sheet
from soundfold.formats.textgrid import read_textgrid

ANNOTATION_SUFFIXES = (".textgrid", ".lab", ".ann", *TABLE_SUFFIXES)


def is_textgrid(name: str | Path) -> bool:
    return str(name).lower().endswith(".textgrid")


def read_annotation(path: Path, *, tier: str | None = None, label_column: str | None = None) -> Annotation:
    if is_textgrid(path):
        return read_textgrid(path, tier)
    sheet = Sheet(path)
    return read_event_table(sheet, label_column) or read_event_list(sheet)
