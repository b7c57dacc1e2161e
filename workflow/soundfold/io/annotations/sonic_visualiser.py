"""Sonic Visualiser's layers of regions, boxes and instants: as .svl, or exported as rows without a header."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, Mark, checked
from soundfold.io.sheets import Sheet

NANOSECONDS = re.compile(r"\d+[.,]\d{9}")


def read_svl(document: Element, path: Path, reading: Reading) -> Annotation:
    """Its signature is the root sv. Times count samples."""
    models = document.findall("data/model")
    if len(models) != 1:
        raise InputError(f"{path}: holds {len(models)} layers. In Sonic Visualiser, export one annotation layer.")
    rate, marks = float(models[0].attrib["sampleRate"]), []
    for number, point in enumerate(document.iterfind("data/dataset/point"), 1):
        start, low = int(point.attrib["frame"]), float(point.get("value", 0))
        band = columns.band_of(low, low + float(point.get("extent", 0)))
        times = start / rate, (start + int(point.get("duration", 0))) / rate
        marks.append(checked(Mark(f"{path}, point {number}", "", *times, point.get("label", "").strip(), band=band)))
    return Annotation("Sonic Visualiser layer", marks, {})


def read_exported_layer(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is times with nine decimals: a region's start and duration around its value, or a box's ends."""
    table = sheet.by_position(sheet.lines)

    def hold(pattern: re.Pattern[str], *indices: int) -> bool:
        return all(pattern.fullmatch(cell) for index in indices for cell in table.values(index))

    width, numeric = len(table.headings), re.compile(r"-?[\d.,e+-]+")
    if width in (3, 4) and hold(NANOSECONDS, 0, 2) and hold(numeric, 1) and not hold(NANOSECONDS, 1):
        marks = columns.marks_of(table, onset=0, duration=2, labels=table.values(3 if width == 4 else None))
    elif width in (4, 5) and hold(NANOSECONDS, 0, 1) and hold(numeric, 2, 3):
        table.headings[2:4] = "low freq", "high freq"
        marks = columns.marks_of(table, onset=0, offset=1, labels=table.values(4 if width == 5 else None))
    elif width == 2 and hold(NANOSECONDS, 0) and not any(map(numeric.fullmatch, table.values(1))):
        marks = columns.marks_of(table, onset=0, offset=0, labels=table.values(1))
    else:
        return None
    return Annotation("Sonic Visualiser export", columns.with_measures(marks, table), {})
