"""What the tables of all formats share: finding their files, labels and times, and doubting what was found."""

import re
from collections.abc import Sequence

from soundfold.config.task import Reading
from soundfold.core.errors import Findings, InputError, some
from soundfold.io.annotations.marks import Mark, checked
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Table, heading_key
from soundfold.io.times import TimeReader, is_time, ticks_in_a_second

FILE_HEADINGS = (
    "file", "filename", "path", "filepath", "audio", "audio file", "audio filename", "slice file name", "sound file",
    "sound files", "begin path", "begin file", "recording", "fname", "wav",
)  # fmt: skip
LABEL_HEADINGS = (
    "label", "event label", "scene label", "annotation", "species", "category", "class", "event", "singer",
    "call type", "common name", "tag", "labels", "primary label", "class name", "choice", "tags", "event labels",
    "positive labels",
)  # fmt: skip
CONFIDENCE_HEADINGS = ("confidence", "score", "probability", "det prob")
NO_LABELS = "(none)"  # as a label column: for tables of spans
# These never hold a class, though they hold words or whole numbers.
NO_CLASS = {"view", "channel", "selection", "selec", "beginfile", "endfile", "beginpath", "endpath", "begindate"}
REMARKS = {"notes", "note", "comment", "comments", "remarks"}
MAY_NAME_FILES = re.compile("file|path|audio|wav|clip|recording|video")
DECIMAL = r"[+-]?\d*(?:[.,]\d+(?:[eE][+-]?\d+)?|:\d\d[\d:.,]*)"
NO_LABEL = re.compile(rf"{DECIMAL}(?: .*)?|.* {DECIMAL}|\[?\{{\s*[\"'].*|\[\s*[\"'].*", re.DOTALL)
MISSING = ("NA", "NaN", "nan", "<NA>", "#N/A")


def file_column(table: Table, reading: Reading) -> int | None:
    """The column that names audio files: by the setting, a usual heading, or what it holds."""
    if (found := table.chosen(reading.file_column, FILE_HEADINGS)) is not None:
        return found
    return next((index for index in table.others() if all(map(is_audio, filter(None, table.values(index))))), None)


def check_one_recording(table: Table, *used: int | None) -> None:
    """Refuse a table without a column of files that seems to be about several, whose events would be pooled."""
    named = (index for index in table.others(*used) if MAY_NAME_FILES.search(heading_key(table.headings[index])))
    if likely := [index for index in named if len(own := set(table.values(index))) > 1 and not _are_measures(own)]:
        raise InputError(
            f"{table.path}: its rows seem to be about several recordings. Name their column in data.file_column "
            f"(--file-column), such as {table.names(likely)}."
        )


def label_column(
    table: Table, reading: Reading, *used: int | None, usual: Sequence[str] = LABEL_HEADINGS
) -> int | None:
    """The column of labels, or None for a table without any. `used` are those of times and files."""
    if reading.label_column == NO_LABELS or not table.rows:
        return None
    if reading.label_column:
        return table.chosen(reading.label_column)
    others = table.others(*used)
    filled = [index for index in table.find_all(usual) if index in others]
    if not filled:
        if likely := likely_labels(table, *used):
            raise InputError(
                f"{table.path}: no column with a usual heading holds labels. Name theirs in data.label_column "
                f"(--label-column), or '{NO_LABELS}' if all events are of one class. Likely: {table.names(likely)}."
            )
        return None
    # Raven adds Annotation by itself, and people use it for classes and for remarks alike.
    if len(filled) > 1 and heading_key(table.headings[filled[0]]) == "annotation":
        pairs = zip(table.values(filled[0]), table.values(filled[1]), strict=True)
        if any(second not in ("", first) for first, second in pairs):
            raise InputError(
                f"{table.path}: both {table.names(filled[:1])} and {table.names(filled[1:2])} are filled in. Choose "
                "one in data.label_column (--label-column)."
            )
    check_labels(table, filled[0], *used)
    return filled[0]


def likely_labels(table: Table, *used: int | None) -> list[int]:
    """The other columns that hold words, or whole numbers that repeat."""

    def is_likely(index: int) -> bool:
        key, cells = heading_key(table.headings[index]), table.values(index)
        if key in NO_CLASS or (key in REMARKS and not all(cells)) or table.headings[index].endswith(")"):
            return False
        values = set(cells) - {"", *MISSING}
        return not all(map(is_time, values)) or (all(map(str.isdecimal, values)) and 0 < len(values) < len(cells))

    return list(filter(is_likely, table.others(*used)))


def check_labels(table: Table, column: int, *used: int | None, lists: bool = False) -> None:
    """Refuse a column that was taken for the labels, and holds times, scores, only NA, or JSON other than `lists`."""
    labels = set(table.values(column)) - {""}
    odd = sorted(label for label in labels if NO_LABEL.fullmatch(label[:200]) and not (lists and is_list(label)))
    if 2 * len(odd) > len(labels) or (labels and labels <= set(MISSING)):
        likely = table.names(likely_labels(table, column, *used))
        raise InputError(
            f"{table.path}: column {table.names([column])} holds {some((each[:30] for each in odd or labels), 3)}, "
            f"which are hardly classes. Name the labels' column in data.label_column (--label-column), by heading or "
            f"position.{f' Likely: {likely}.' if likely else ''}"
        )


def is_list(cell: str) -> bool:
    """Whether it is a list of texts, as Python or JSON writes one."""
    inside = cell[1:-1].strip()
    return cell[:1] + cell[-1:] == "[]" and inside[:1] in "'\"" and inside[-1:] in "'\""


def marks_of(
    table: Table,
    *,
    onset: int,
    offset: int | None = None,
    duration: int | None = None,
    labels: Sequence[str],
    files: Sequence[str] | None = None,
    unit: str | None = None,
) -> list[Mark]:
    """One for each row. A heading's own unit of time counts before `unit`."""
    end = duration if offset is None else offset
    assert end is not None
    starts, ends = table.values(onset), table.values(end)
    seconds = TimeReader([*starts, *ends])
    start_ticks, end_ticks = (ticks_in_a_second(table.headings[index], unit) for index in (onset, end))
    marks, findings = [], Findings()
    for place, file, start, stop, label in zip(
        table.places, files or table.values(None), starts, ends, labels, strict=True
    ):
        with findings.collecting():
            if files and not file:
                raise InputError(f"{place}: no file is named. Fill in the file on every row.")
            time = seconds(start, "onset", place, start_ticks)
            if end == offset:
                until = seconds(stop, "offset", place, end_ticks)
            else:
                until = round(time + seconds(stop, "duration", place, end_ticks), 9)
            marks.append(checked(Mark(place, file, time, until, label)))
    findings.raise_problems()
    return marks


def with_measures(marks: list[Mark], table: Table, confidence: int | None = None) -> list[Mark]:
    """The marks of its rows, with their confidence and frequency limits where it has those."""
    confidence = table.find(CONFIDENCE_HEADINGS) if confidence is None else confidence
    columns = [confidence, *(table.find([f"{end} freq hz", f"{end} freq", f"{end} hz"]) for end in ("low", "high"))]
    if columns == [None] * 3:
        return marks
    numbers = zip(*(map(number, table.values(column)) for column in columns), strict=True)
    return [Mark(*mark[:5], own, band_of(low, high)) for mark, (own, low, high) in zip(marks, numbers, strict=True)]


def are_detections(marks: Sequence[Mark]) -> bool:
    """Whether all have a probability, in finer steps than a person would give."""
    scores = [mark.confidence for mark in marks if mark.confidence is not None and 0 <= mark.confidence <= 1]
    return len(scores) == len(marks) and any(abs(20 * score - round(20 * score)) > 1e-6 for score in scores)


def on_channel(table: Table, channel: int | None, *, first: int = 1) -> Table:
    """The rows about `channel`, which counts from 1. The table's own count from `first`."""
    if channel is None or (column := table.find(["channel"])) is None:
        return table
    wanted = (None, channel - 1 + first)
    return Table(table.path, table.headings, [row for row in table.rows if number(row[1][column]) in wanted])


def number(cell: str) -> float | None:
    """With either decimal mark; None for anything else."""
    try:
        return float(cell.replace(",", ".")) if cell else None
    except ValueError:
        return None


def band_of(low: float | None, high: float | None) -> tuple[float, float] | None:
    """Frequency limits, if these are any."""
    return (low, high) if low is not None and high is not None and 0 <= low < high < 1e7 else None


def _are_measures(values: set[str]) -> bool:
    return all(map(is_time, values - {""})) and not all(map(str.isdecimal, values))
