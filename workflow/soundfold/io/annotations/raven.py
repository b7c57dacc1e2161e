"""Raven's selection tables, which BirdNET writes too."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.core.files import atomic
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, files_of
from soundfold.io.listing import writable
from soundfold.io.sheets import Cells, Sheet, Table
from soundfold.io.tables import as_cell

HEADER = (
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Annotation",
    "Confidence",
)  # fmt: skip
PATH_HEADINGS = ("Begin Path", "File Offset (s)")
ASK_FOR_OFFSETS = "In Raven, add the measurements 'Begin File' and 'File Offset (s)'."


def read_raven(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is Begin Time and End Time, beside a heading that only Raven has."""
    if not (header := sheet.header(["begin time"], ["end time"], ["selection", "view", "file offset", "begin file"])):
        return None
    whole = sheet.table(header, raven=True)
    onset, offset, start = (whole.find([name]) for name in ("begin time", "end time", "file offset"))
    file = columns.file_column(whole, reading.model_copy(update={"file_column": None}))
    assert onset is not None
    # It repeats a selection for each view and channel.
    selection, first = whole.find(["selection"]), dict[object, Cells]()
    for line, cells in columns.on_channel(whole, reading.channel).rows:
        same = [cells[each] for each in (selection, file, onset, offset) if each is not None]
        first.setdefault(line if selection is None else tuple(same), (line, cells))
    table = Table(whole.path, whole.headings, list(first.values()))
    names = {} if file is None else dict(zip(whole.values(file), whole.places, strict=True))
    ours = tuple(whole.headings[: len(HEADER)]) == HEADER
    if ours and len(names.keys() - {""}) < 2:  # in a spreadsheet, people correct the times and leave the rest
        file, start, names = None, None, {}
    if start is None and len(names) > 1:
        raise InputError(f"{sheet.path}: spans several files, and its times count on through them. {ASK_FOR_OFFSETS}")

    label = columns.label_column(table, reading, file, onset, offset, start)
    files = None if file is None else table.values(file)
    marks = columns.marks_of(table, onset=onset, offset=offset, labels=table.values(label), files=files)
    if start is not None:
        starts = columns.marks_of(table, onset=start, offset=start, labels=table.values(None))
        if file is None and len({round(mark.onset - own.onset) for mark, own in zip(marks, starts, strict=True)}) > 1:
            raise InputError(f"{sheet.path}: spans several files, and does not say which. {ASK_FOR_OFFSETS}")
        marks = [
            mark._replace(onset=own.onset, offset=round(own.onset + mark.offset - mark.onset, 9))
            for mark, own in zip(marks, starts, strict=True)
        ]
    ends = zip(*(table.values(table.find([f"{end} file", f"{end} path"])) for end in ("begin", "end")), strict=True)
    marks = [
        mark._replace(offset=math.inf) if begin and end and _name(begin) != _name(end) else mark
        for mark, (begin, end) in zip(columns.with_measures(marks, table), ends, strict=True)
    ]
    return Annotation(
        "Raven table" + ("" if label is None else f", labels in {table.names([label])}"),
        marks,
        names | files_of(marks),
        # Ours have a confidence too, and are known by their digests until somebody corrects them.
        detected=not ours and columns.are_detections(marks),
        sequence_times=start is None,
    )


class Selections(NamedTuple):
    """Those of one recording."""

    path: str
    seconds: float
    channel: int
    boxes: Sequence[tuple[float, float, str, float, float, float]]  # a detection, and its frequency limits


def write_raven(path: Path, recordings: Iterable[Selections], *, with_paths: bool) -> None:
    """As a selection table. Its times count on through the recordings."""
    numbers, reached = itertools.count(1), 0.0
    with atomic(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        file.write("\t".join([*HEADER, *(PATH_HEADINGS if with_paths else ())]) + "\n")
        for audio, seconds, channel, boxes in recordings:
            for onset, offset, label, confidence, *band in boxes:
                row = [
                    next(numbers),
                    "Spectrogram 1",
                    channel,
                    reached + onset,
                    reached + offset,
                    *band,
                    label,
                    confidence,
                ]
                cells = [" ".join(str(as_cell(value)).split()) for value in row]
                cells += [re.sub(r"[\t\r\n]", " ", writable(audio)), str(as_cell(onset))] if with_paths else []
                file.write("\t".join(cells) + "\n")
            reached += seconds


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
