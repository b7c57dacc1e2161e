"""Event lists without a header: Audacity label tracks, .lab and .ann files, and DCASE's lists."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundfold.core.errors import Findings, InputError
from soundfold.core.files import write_text
from soundfold.io.listing import is_audio
from soundfold.io.marks import Annotation, Mark, checked
from soundfold.io.sheets import Cells, Sheet
from soundfold.io.times import TimeReader, is_time

BLANK = re.compile(r"[\s;,\x1a]*")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?[\t;,])")  # but not a spreadsheet's #DIV/0! or #N/A
HTK_TICKS_PER_SECOND = 10**7
FEWEST_HTK_TICKS = 10**5


def read_event_list(sheet: Sheet) -> Annotation:
    """Rows of [file, [scene,]] onset, offset, label; or of a file alone, which then has no events."""
    rows = [(line, cells) for line, cells in _rows(sheet) if cells[0] != "\\"]  # Audacity's frequency rows
    start = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), 0)
    if any(any(map(is_time, cells)) or len(cells) > 2 for _, cells in rows[:start]):
        start = 0  # no title, but rows that are wrong
    parts = [(line, *_split(cells)) for line, cells in rows[start:]]
    del rows

    time, name = TimeReader(cell for _, _, rest in parts for cell in rest[:2]), str(sheet.path)
    annotation, findings = Annotation([], {}), Findings()
    for line, file, rest in parts:
        place = f"{name}, line {line}"
        if file:
            annotation.files.setdefault(file, place)
            if sum(map(bool, rest)) < 2:  # a scene or a duration at most
                continue
        with findings.collecting():
            if len(rest) < 2:
                raise InputError(f"{place}: expected an onset, an offset and a label, not '{rest[0][:60]}'.")
            onset, offset = time(rest[0], "onset", place), time(rest[1], "offset", place)
            annotation.marks.append(checked(Mark(place, file, onset, offset, rest[2] if len(rest) > 2 else "")))
    findings.raise_problems()
    return _from_htk_ticks(annotation) if sheet.path.suffix.lower() == ".lab" else annotation


def write_audacity(path: Path, events: Iterable[tuple[float, float, str]]) -> None:
    """As a label track that Audacity imports."""
    write_text(
        path, "".join(f"{onset:.6f}\t{offset:.6f}\t{' '.join(label.split())}\n" for onset, offset, label in events)
    )


def _rows(sheet: Sheet) -> Iterator[Cells]:
    if sheet.is_spreadsheet:
        yield from sheet.cells("")
        return
    for line, text in enumerate(sheet.text.splitlines(), 1):
        if not BLANK.fullmatch(text) and not COMMENT.match(text):
            yield line, [cell.strip() for cell in _cells(text.rstrip().lstrip(" "), sheet.path, line)]


def _cells(text: str, path: Path, line: int) -> list[str]:
    # Audacity quotes nothing, so between tabs a quotation mark is part of the label, unless the times have them too.
    if "\t" in text and not text.startswith('"'):
        return text.split("\t")
    spaced = text.split(maxsplit=2)
    if len(spaced) > 1 and all(is_time(cell) and cell[-1] != "," for cell in spaced[:2]):
        return spaced
    separator, place = next((mark for mark in "\t;" if mark in text), ","), f"{path}, line {line}"
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{place}: not a row of a list ({error}).") from None
    if separator == "," and len(cells) > 3 and all(cell.isdigit() for cell in cells[:3]):
        raise InputError(f"{place}: commas stand for both decimals and columns. Separate the columns by tabs.")
    return cells


def _is_data(cells: list[str]) -> bool:
    return is_time(cells[0]) or is_audio(cells[0]) or any(map(is_time, cells[1:]))


def _split(cells: list[str]) -> tuple[str, list[str]]:
    """The file, if the row starts with one, and the cells from the onset on."""
    if not is_audio(cells[0]) and (is_time(cells[0]) or sum(map(is_time, cells[1:4])) < 2):
        return "", cells
    has_scene = len(cells) > 4 and not is_time(cells[1])
    return cells[0], cells[1 + has_scene :]


def _from_htk_ticks(annotation: Annotation) -> Annotation:
    times = [time for mark in annotation.marks for time in (mark.onset, mark.offset)]
    if max(times, default=0) < FEWEST_HTK_TICKS or not all(time.is_integer() for time in times):
        return annotation
    scale = HTK_TICKS_PER_SECOND
    marks = [mark._replace(onset=mark.onset / scale, offset=mark.offset / scale) for mark in annotation.marks]
    return annotation._replace(marks=marks)
