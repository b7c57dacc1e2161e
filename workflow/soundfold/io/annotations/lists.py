"""Lists without a header: Audacity's label tracks, .lab and .ann files, HTK's alignments and DCASE's lists."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.core.files import write_text
from soundfold.io.annotations import columns
from soundfold.io.annotations.headed import read_table
from soundfold.io.annotations.marks import Annotation
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Cells, Sheet, Table
from soundfold.io.times import is_time

FEWEST_HTK_TICKS = 10**5


class Row(NamedTuple):
    line: int
    file: str
    rest: list[str]  # from the onset on
    width: int


def read_by_position(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Any list, if the settings give the position of its onsets."""
    if not (reading.onset_column or "").isdecimal():
        return None
    table = sheet.by_position(sheet.lines)
    onsets = table.values(table.chosen(reading.onset_column)) if table.rows else []
    start = next((index for index, cell in enumerate(onsets) if is_time(cell)), len(onsets))
    return read_table(Table(table.path, table.headings, table.rows[start:]), reading)


def read_list(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is rows of [file, [scene,]] onset, offset, [label]; or of a file alone, which has no events."""
    rows = [(line, cells if all(cells) else list(filter(None, cells))) for line, cells in sheet.lines if any(cells)]
    bands = {line: cells[1:3] for (line, _), (_, cells) in zip(rows, rows[1:], strict=False) if cells[0] == "\\"}
    rows = _without_title([row for row in rows if row[1][0] != "\\"])  # under a label, Audacity gives its frequencies
    parts = [Row(line, *_parted(cells), len(cells)) for line, cells in rows]
    if rows and not _is_data(rows[0][1]):
        return None
    files = {each.file: f"{sheet.path}, line {each.line}" for each in reversed(parts) if each.file}
    timed = [each for each in parts if not each.file or len(each.rest) > 1]
    if all(each.file and not any(map(is_time, each.rest[:2])) for each in timed):
        return Annotation("list of files" if files else "empty file", [], files)
    if not any(len(each.rest) > 1 and is_time(each.rest[0]) and is_time(each.rest[1]) for each in timed):
        return None
    table = sheet.by_position([(each.line, each.rest) for each in timed])
    names, unit = [each.file for each in timed], reading.time_unit
    if is_htk := _is_htk(table, reading):
        table, unit = sheet.by_position([(line, " ".join(cells).split()[:3]) for line, cells in table.rows]), "100ns"
    label, confidence = _label_and_confidence(table, reading, shift=timed[0].width - len(timed[0].rest))
    marks = columns.marks_of(
        table, onset=0, offset=1, labels=table.values(label), files=names if files else None, unit=unit
    )
    marks = columns.with_measures(marks, table, confidence)
    if bands:
        limits = (map(columns.number, [*bands.get(line, ()), "", ""][:2]) for line, _ in table.rows)
        marks = [mark._replace(band=columns.band_of(*own)) for mark, own in zip(marks, limits, strict=True)]
    form = "HTK label file" if is_htk else "list of events" if files else "label track"
    return Annotation(form, marks, dict(reversed(files.items())), detected=columns.are_detections(marks))


def write_audacity(path: Path, events: Iterable[tuple[float, float, str]]) -> None:
    """As a label track that Audacity imports."""
    write_text(
        path, "".join(f"{onset:.6f}\t{offset:.6f}\t{' '.join(label.split())}\n" for onset, offset, label in events)
    )


def _without_title(rows: list[Cells]) -> list[Cells]:
    """Rows above the data stay if they look like headings, whose meaning must not be guessed."""
    start = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), 0)
    as_wide = len(rows[start][1]) if rows and is_time(rows[start][1][0]) else 0
    return rows if any(len(cells) > 2 or len(cells) == as_wide > 1 for _, cells in rows[:start]) else rows[start:]


def _is_data(cells: list[str]) -> bool:
    return is_time(cells[0]) or is_audio(cells[0]) or (len(cells) > 2 and any(map(is_time, cells[1:3])))


def _parted(cells: list[str]) -> tuple[str, list[str]]:
    """The file, if the row starts with one, and the cells from the onset on. A name without a suffix needs a label."""
    if not is_audio(cells[0]) and (is_time(cells[0]) or len(cells) < 4 or not all(map(is_time, cells[1:3]))):
        return "", cells
    return cells[0], cells[1 + (len(cells) > 4 and not is_time(cells[1])) :]


def _is_htk(table: Table, reading: Reading) -> bool:
    times = [*table.values(0), *table.values(1)]
    whole = table.path.suffix.lower() == ".lab" and not reading.time_unit and all(map(str.isdecimal, times))
    return whole and max(map(float, times)) >= FEWEST_HTK_TICKS


def _label_and_confidence(table: Table, reading: Reading, *, shift: int) -> tuple[int | None, int | None]:
    """Their columns. `shift` were before the onset. After a label may come a score, or in DCASE's lists its source."""
    width, chosen = len(table.headings), reading.label_column or ""
    shown = Table(table.path, [str(index + shift + 1) for index in range(width)], table.rows)
    if chosen.isdecimal() and chosen in shown.headings:
        return shown.headings.index(chosen), None
    if width < 3 or chosen == columns.NO_LABELS:
        return None, None
    columns.check_labels(shown, 2, 0, 1)
    scored = width > 3 and all(columns.number(cell) is not None for cell in table.values(3))
    if scored and not all(map(is_time, filter(None, table.values(2)))):
        return 2, 3
    if shift < 2 and (likely := columns.likely_labels(shown, 0, 1, 2)):
        raise InputError(
            f"{table.path}: has no headings, and columns '{shown.headings[2]}' and {shown.names(likely)} could hold "
            "the labels. Give the position of theirs in data.label_column (--label-column)."
        )
    return 2, None
