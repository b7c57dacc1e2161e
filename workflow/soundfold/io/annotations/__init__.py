"""Recognising an annotation file, and then reading it. Each reader gives None for a file without its signature."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

from soundfold.config.task import Reading
from soundfold.core.errors import InputError, some
from soundfold.io.annotations import elan, headed, label_studio, lists, sonic_visualiser
from soundfold.io.annotations.kaleidoscope import read_kaleidoscope
from soundfold.io.annotations.marks import Annotation, Unrecognised, well_formed
from soundfold.io.annotations.raven import read_raven
from soundfold.io.annotations.rttm import read_rttm
from soundfold.io.annotations.textgrid import read_textgrid
from soundfold.io.sheets import TABLE_SUFFIXES, NoList, Sheet
from soundfold.io.times import is_time

XML_SUFFIXES, JSON_SUFFIXES = (".eaf", ".svl", ".xml"), (".json", ".jams")
ANNOTATION_SUFFIXES = (".textgrid", ".lab", ".ann", ".rttm", *XML_SUFFIXES, *JSON_SUFFIXES, *TABLE_SUFFIXES)
COMMON_SUFFIXES = (".xml", ".json", *TABLE_SUFFIXES)  # which say nothing of what a file is for
XML_READERS = {"ANNOTATION_DOCUMENT": elan.read_eaf, "sv": sonic_visualiser.read_svl}
# The narrower a signature, the earlier it is tried.
ROW_READERS = (
    read_raven, read_kaleidoscope, elan.read_headed_export, label_studio.read_label_studio_table, headed.read_headed,
    read_rttm, lists.read_by_position, sonic_visualiser.read_exported_layer, elan.read_plain_export, lists.read_list,
)  # fmt: skip
BIRDNET_NAME = re.compile(r"\.BirdNET\.|^BirdNET_", re.IGNORECASE)
AS_USUAL = Reading()


def is_textgrid(name: str | Path) -> bool:
    """By its suffix."""
    return str(name).lower().endswith(".textgrid")


def read_annotation(path: Path, reading: Reading = AS_USUAL) -> Annotation:
    """The marks in a file of any format. Raises Unrecognised if it has the signature of none."""
    if is_textgrid(path):
        return read_textgrid(path, reading.tier)
    sheet = Sheet(path)
    try:
        _ = sheet.likely_headings  # which opens it
    except InputError as error:
        raise (Unrecognised if path.suffix.lower() in COMMON_SUFFIXES else InputError)(*error.problems) from None
    try:
        annotation = _recognised(sheet, reading)
    except NoList as error:
        has_headings = not any(map(is_time, sheet.likely_headings))
        raise Unrecognised(_what_is_missing(sheet) if has_headings else str(error)) from None
    if annotation is None:
        raise Unrecognised(_what_is_missing(sheet))
    if annotation.detected or BIRDNET_NAME.search(path.name):
        # BirdNET gives a file without detections one row, so that it is listed.
        return annotation._replace(detected=True, marks=[mark for mark in annotation.marks if mark.label != "nocall"])
    return annotation


def _recognised(sheet: Sheet, reading: Reading) -> Annotation | None:
    path, suffix = sheet.path, sheet.path.suffix.lower()
    if suffix in (".xml", ".json") and not re.search('ANNOTATION_DOCUMENT|<sv>|"annotation', sheet.text):
        return None
    if suffix in XML_SUFFIXES:
        with well_formed(path):
            document = ElementTree.fromstring(sheet.text.lstrip())
            return XML_READERS[document.tag](document, path, reading) if document.tag in XML_READERS else None
    if suffix in JSON_SUFFIXES:
        with well_formed(path):
            return label_studio.read_label_studio(json.loads(sheet.text), path)
    return next(filter(None, (read(sheet, reading) for read in ROW_READERS)), None)


def _what_is_missing(sheet: Sheet) -> str:
    if sheet.path.suffix.lower() in (*XML_SUFFIXES, *JSON_SUFFIXES):
        return f"{sheet.path}: not a file of ELAN, Sonic Visualiser or Label Studio. Export its labels as a table."
    has_onsets, has_ends = (sheet.header(names) for names in (headed.ONSETS, [*headed.OFFSETS, *headed.DURATIONS]))
    missing = " or ".join(["onsets"] * (not has_onsets) + ["offsets"] * (not has_ends or bool(has_onsets)))
    return (
        f"{sheet.path}: no known format, as it has no column of {missing}. Its headings or first cells are "
        f"{some((repr(each[:40]) for each in sheet.likely_headings), 12)}. If it holds events, name their columns in "
        "data.onset_column and data.offset_column or data.duration_column (--onset-column and so on)."
    )
