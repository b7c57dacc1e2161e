"""Kaleidoscope's id.csv and cluster.csv."""

import posixpath

from soundfold.config.task import Reading
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, files_of
from soundfold.io.sheets import Sheet

AUTOMATIC = ("auto id", "top1match", "common name")


def read_kaleidoscope(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is IN FILE, OFFSET and DURATION. MANUAL ID is a person's, and a row without one is left open."""
    if not (header := sheet.header(["in file"], ["offset"], ["duration"])):
        return None
    table = columns.on_channel(sheet.table(header), reading.channel, first=0)
    onset, manual, automatic = table.find(["offset"]), table.find(["manual id"]), table.find(AUTOMATIC)
    assert onset is not None
    usual = manual if automatic is None or any(table.values(manual)) else automatic
    label = table.chosen(reading.label_column) if reading.label_column else usual
    folders, names = (table.values(table.find([heading])) for heading in ("folder", "in file"))
    files = [name and posixpath.join(folder, name) for folder, name in zip(folders, names, strict=True)]
    marks = columns.marks_of(
        table, onset=onset, duration=table.find(["duration"]), labels=table.values(label), files=files
    )
    marks = columns.with_measures(marks, table, table.find(["match ratio"]))
    labelled = [mark for mark in marks if mark.label]
    return Annotation(
        "Kaleidoscope table" + ("" if label is None else f", labels in {table.names([label])}"),
        labelled,
        named := files_of(labelled),
        unsure=[mark for mark in marks if not mark.label and mark.file in named],
        detected=label == automatic and not reading.label_column,
    )
