"""Tables of events under any common headings: with a column of labels, or a column for each class."""

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, files_of
from soundfold.io.sheets import Sheet, Table, heading_key

ONSETS = (
    "onset", "event onset", "onset time", "begin time", "start time", "start", "begin", "tmin", "xmin", "time start",
    "from",
)  # fmt: skip
OFFSETS = (
    "offset", "event offset", "offset time", "end time", "stop time", "end", "stop", "tmax", "xmax", "time end", "to",
)  # fmt: skip
DURATIONS = ("duration", "dur", "length", "delta time")
ONSETS_OF_DURATIONS = (*ONSETS, "offset", "time")  # beside a duration, the offset is that into the file
PRESENT, UNSURE = {"pos", "1", "1.0", "1,0", "true", "yes"}, {"unk"}
ABSENT = {"", "neg", "0", "0.0", "0,0", "false", "no"}


def read_headed(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is a heading for onsets, and one for offsets or durations."""
    onset, ends = filter(None, [reading.onset_column]), filter(None, [reading.offset_column, reading.duration_column])
    onsets = [*onset, *ONSETS]
    header = sheet.header(onsets, [*ends, *OFFSETS, *DURATIONS]) or sheet.header(ONSETS_OF_DURATIONS, DURATIONS)
    return read_table(sheet.table(header), reading) if header else None


def read_table(table: Table, reading: Reading) -> Annotation | None:
    """The events of a table with such headings, or with the columns that `reading` names."""
    onset, duration = (
        table.chosen(reading.onset_column, ONSETS_OF_DURATIONS),
        table.chosen(reading.duration_column, DURATIONS),
    )
    offset = None if reading.duration_column else table.chosen(reading.offset_column, OFFSETS)
    offset = None if offset == onset else offset
    end = duration if offset is None else offset
    if onset is None or end is None:
        return None
    file = columns.file_column(table, reading)
    used = file, onset, offset, duration
    if file is None:
        columns.check_one_recording(table, *used)
    named = {} if file is None else dict(zip(table.values(file)[::-1], table.places[::-1], strict=True))
    table = columns.on_channel(_without_missing(table, onset), reading.channel)
    by_class = _class_columns(table, reading, used)
    label = None if by_class else columns.label_column(table, reading, *used, usual=(*columns.LABEL_HEADINGS, "name"))
    # A row without times says that its file has no events; in DAS's tables, that its class has none.
    needs_times = None if label is not None and heading_key(table.headings[label]) == "name" else label
    rows = zip(table.rows, table.values(needs_times), strict=True)
    table = Table(table.path, table.headings, [row for row, text in rows if row[1][onset] or row[1][end] or text])
    marks = columns.marks_of(
        table,
        onset=onset,
        offset=offset,
        duration=duration,
        labels=table.values(label),
        files=None if file is None else table.values(file),
        unit=reading.time_unit,
    )
    marks, files = columns.with_measures(marks, table), {name: named[name] for name in reversed(named) if name}
    if not by_class:
        form = "table of events" + ("" if label is None else f", labels in {table.names([label])}")
        return Annotation(form, marks, files | files_of(marks), detected=columns.are_detections(marks))
    present, unsure = (
        [
            mark._replace(label=table.headings[index])
            for mark, (_, cells) in zip(marks, table.rows, strict=True)
            for index in by_class
            if cells[index].casefold() in states
        ]
        for states in (PRESENT, UNSURE)
    )
    classes = tuple(table.headings[index] for index in by_class)
    return Annotation("table with a column for each class", present, files, classes=classes, unsure=unsure)


def _without_missing(table: Table, onset: int) -> Table:
    """Where NA stands for a time, it stands for a blank in every column."""
    if not (missing := set(table.values(onset)).intersection(columns.MISSING) - {"nan"}):
        return table
    rows = [(line, ["" if cell in missing else cell for cell in cells]) for line, cells in table.rows]
    return Table(table.path, table.headings, rows)


def _class_columns(table: Table, reading: Reading, used: tuple[int | None, ...]) -> list[int]:
    """Columns of POS, NEG and UNK; or several of 0 and 1, if there is no column of labels."""
    if reading.label_column == columns.NO_LABELS or not table.rows:
        return []
    chosen = table.chosen(reading.label_column)
    others = table.others(*used) if chosen is None else [chosen]
    if chosen is None and set(table.find_all(columns.LABEL_HEADINGS)) & set(others):
        return []
    values = {index: set(map(str.casefold, set(table.values(index)))) for index in others}
    found = [
        index
        for index, own in values.items()
        if own <= PRESENT | ABSENT | UNSURE and heading_key(table.headings[index]) not in columns.NO_CLASS
    ]
    if worded := [
        index for index in others if values[index] & ({"pos", "neg", "unk"} if index in found else {"pos", "neg"})
    ]:
        if odd := [
            f"{place}: expected POS, NEG or UNK under {table.names([index])}, not '{cell[:40]}'."
            for index in worded
            for place, cell in zip(table.places, table.values(index), strict=True)
            if cell.casefold() not in PRESENT | ABSENT | UNSURE
        ]:
            raise InputError(*odd)
        return worded
    return found if len(found) > 1 and not columns.likely_labels(table, *used, *found) else []
