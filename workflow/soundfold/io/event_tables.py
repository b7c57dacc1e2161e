"""Event tables with a header: ours, DESED's and Raven's selection tables."""

import math
from collections.abc import Iterable
from pathlib import Path

from soundfold.core.errors import Findings, InputError, some, unknown
from soundfold.io.marks import Annotation, Mark, checked
from soundfold.io.sheets import Row, Sheet, Table
from soundfold.io.tables import write_table
from soundfold.io.times import TimeReader

FILE_HEADINGS = (
    "file", "filename", "path", "filepath", "audio", "audio file", "audio filename", "slice file name", "sound file",
    "sound files", "begin path", "begin file", "recording", "fname", "wav",
)  # fmt: skip
LABEL_HEADINGS = (
    "label", "event label", "scene label", "annotation", "species", "category", "class", "event", "singer",
    "call type", "common name", "tag", "labels",
)  # fmt: skip
COLUMNS = {
    "file": FILE_HEADINGS,
    "onset": ("onset", "event onset", "onset time", "begin time", "start time", "start", "begin", "tmin", "xmin"),
    "offset": ("offset", "event offset", "offset time", "end time", "stop time", "end", "stop", "tmax", "xmax"),
    "label": LABEL_HEADINGS,
}
RAVEN_COLUMNS = {
    "selection": ("selection",),
    "file_offset": ("file offset",),
    "begin_file": ("begin file",),
    "end_file": ("end file",),
    "annotation": ("annotation",),
    "species": ("species",),
}
NO_LABELS = "(none)"  # as a label column: for tables of spans
RAVEN_HEADER = (
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Annotation",
    "Confidence",
)  # fmt: skip


def read_event_table(sheet: Sheet, label_column: str | None) -> Annotation | None:
    """The marks in a table with headings, such as Raven's, or None if it has no such headings."""
    columns = COLUMNS | RAVEN_COLUMNS | ({"label": (label_column,)} if label_column else {})
    table = sheet.find(columns, ("onset", "offset"))
    if table is None:
        return None
    if label_column and label_column != NO_LABELS and "label" not in table.headings and table.rows:
        raise InputError(f"{sheet.path}: {unknown('column', label_column, table.other_headings)}")
    rows = _one_per_selection(table.rows) if "selection" in table.headings else table.rows
    if not label_column:
        _choose_raven_label(table, sheet.path)
    if "file_offset" not in table.headings and len({row.cells.get("begin_file") for row in rows}) > 1:
        raise InputError(f"{sheet.path}: spans several files. In Raven, add the measurement 'File Offset (s)'.")

    time = TimeReader(row.cells[column] for row in rows for column in ("onset", "offset"))
    annotation, findings = Annotation([], {}), Findings()
    for place, cells in rows:
        with findings.collecting():
            if file := cells.get("file", ""):
                annotation.files.setdefault(file, place)
            elif "file" in cells:
                raise InputError(f"{place}: no file is named. Fill in the file on every row.")
            if cells["onset"] or cells["offset"] or cells.get("label"):
                annotation.marks.append(checked(_mark(place, cells, time)))
    findings.raise_problems()
    if annotation.marks and not label_column and "label" not in table.headings and (words := _word_columns(table)):
        raise InputError(
            f"{sheet.path}: no label column. Name it in data.label_column; the others are: {some(words, 12)}."
        )
    return annotation


def write_raven(path: Path, events: Iterable[tuple[float, float, str, float]], *, top_hz: float) -> None:
    """As a selection table, with each box from 0 Hz to `top_hz`."""
    rows = (
        (number, "Spectrogram 1", 1, onset, offset, 0, top_hz, label, confidence)
        for number, (onset, offset, label, confidence) in enumerate(events, 1)
    )
    write_table(path, RAVEN_HEADER, rows)


def _mark(place: str, cells: dict[str, str], time: TimeReader) -> Mark:
    onset, offset = time(cells["onset"], "onset", place), time(cells["offset"], "offset", place)
    if cells.get("file_offset"):
        start = time(cells["file_offset"], "file offset", place)
        onset, offset = start, round(start + offset - onset, 9)
    if cells.get("end_file") and cells["end_file"] != cells.get("begin_file", cells["end_file"]):
        offset = math.inf
    return Mark(place, cells.get("file", ""), onset, offset, cells.get("label", ""))


def _one_per_selection(rows: list[Row]) -> list[Row]:
    """Raven repeats a selection for each view and channel."""
    first: dict[tuple[str | None, ...], Row] = {}
    for row in rows:
        first.setdefault(tuple(map(row.cells.get, ("selection", "file", "onset", "offset"))), row)
    return list(first.values())


def _choose_raven_label(table: Table, path: Path) -> None:
    """Raven adds an Annotation column by itself; people often fill in Species beside it."""
    if "species" not in table.headings or table.headings["label"] != table.headings.get("annotation"):
        return
    if not any(row.cells["annotation"] for row in table.rows):
        for row in table.rows:
            row.cells["label"] = row.cells["species"]
    elif any(row.cells["species"] not in ("", row.cells["annotation"]) for row in table.rows):
        raise InputError(f"{path}: both Annotation and Species are filled in. Choose one in data.label_column.")


def _word_columns(table: Table) -> list[str]:
    """Columns that may hold labels: not Raven's own, whose measurements end in a unit."""
    own = ("view", "channel", "confidence", "duration", "notes", "comment", "comments")
    return [heading for heading in table.other_headings if heading.casefold() not in own and not heading.endswith(")")]
