"""Reading people's tables, from text or spreadsheets."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from soundfold.core.errors import InputError, NotInFile, some, unknown
from soundfold.core.files import LARGEST_TEXT_BYTES, check_size, read_text
from soundfold.io.listing import is_audio
from soundfold.io.tables import unescaped
from soundfold.io.times import is_time, without_unit

SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", *SPREADSHEET_SUFFIXES)
SEPARATORS = "\t;,|"
ROWS_ABOVE_HEADER = 30
BLANK = re.compile(r"[\s;,\x1a]*")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?[\t;,])")  # but not a spreadsheet's #DIV/0! or #N/A
QUOTED = r'"(?:[^"]|"")*+"'
Cells = tuple[int, list[str]]  # a line number, and what stands there

csv.field_size_limit(LARGEST_TEXT_BYTES)  # Label Studio puts all of a file's regions into one cell


class Header(NamedTuple):
    separator: str
    line: int
    headings: list[str]


@dataclass
class Table:
    """Rows of equal width. A column is known by its index, and one that is absent by None."""

    path: Path
    headings: list[str]
    rows: list[Cells]

    def find(self, names: Iterable[str]) -> int | None:
        """The column with the first of these headings that there is."""
        return next(iter(self.find_all(names)), None)

    def find_all(self, names: Iterable[str]) -> list[int]:
        """The columns with any of these headings, in that order."""
        keys = list(map(heading_key, self.headings))
        found = [keys.index(key) for key in dict.fromkeys(map(heading_key, names)) if key in keys]
        spellings = [heading.casefold() for heading in self.headings]
        if twice := [self.headings[index] for index in found if spellings.count(spellings[index]) > 1]:
            raise InputError(f"{self.path}: two columns are called '{twice[0]}'. Rename one.")
        return found

    def chosen(self, name: str | None, usual: Iterable[str] = ()) -> int | None:
        """The column that a setting names, by heading or by position from 1. If it is unset, a usual one."""
        if name is None:
            return self.find(usual)
        if name in self.headings:
            return self.headings.index(name)
        if (found := self.find([name])) is not None:
            return found
        if name.isdecimal() and 1 <= int(name[:9]) <= len(self.headings):
            return int(name) - 1
        raise NotInFile(f"{self.path}: {unknown('column', name, filter(None, self.headings))}")

    def values(self, column: int | None) -> list[str]:
        """Its cells; blanks if it is absent."""
        return [""] * len(self.rows) if column is None else [cells[column] for _, cells in self.rows]

    def others(self, *used: int | None) -> list[int]:
        """The remaining columns that have a heading and hold anything."""
        named = (index for index, heading in enumerate(self.headings) if heading and index not in used)
        return [index for index in named if any(cells[index] for _, cells in self.rows)]

    def names(self, columns: Iterable[int]) -> str:
        """Their headings, for a message."""
        return some((f"'{self.headings[index][:40]}'" for index in columns), 12)

    @cached_property
    def places(self) -> list[str]:
        """Each row's file and line, for messages."""
        name = str(self.path)
        return [f"{name}, line {line}" for line, _ in self.rows]


class Sheet:
    """A file of rows. Its separator is whichever one reveals the headings that a reader asks for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_spreadsheet = path.suffix.lower() in SPREADSHEET_SUFFIXES

    @cached_property
    def text(self) -> str:
        """The decoded file."""
        return "" if self.is_spreadsheet else read_text(self.path)

    def cells(self, separator: str) -> Iterator[Cells]:
        """The rows that hold anything."""
        return _filled(self._spreadsheet_rows if self.is_spreadsheet else self._text_rows(self.text, separator))

    def header(self, *wanted: Iterable[str]) -> Header | None:
        """The first row that has one heading of each of the `wanted` groups."""
        groups = [set(map(heading_key, group)) for group in wanted]
        fitting = [each for each, keys in self._first_rows if not any(keys.isdisjoint(own) for own in groups)]
        return min(fitting, key=lambda each: (each.line, -len(each.headings)), default=None)

    def table(self, header: Header, *, raven: bool = False) -> Table:
        """The rows under a header. Raven quotes nothing, and may write more cells than headings."""
        separator, headings = header.separator, header.headings
        line = next(itertools.islice(io.StringIO(self.text, newline=None), header.line - 1, None), "").strip()
        from_r = bool(re.fullmatch(f"{QUOTED}(?:[{SEPARATORS}]{QUOTED})+", line))
        if from_r:  # which quotes all text, and so a bare NA is a blank
            bare_na = f"({QUOTED})|(?<![^{SEPARATORS}\r\n])NA(?![^{SEPARATORS}\r\n])"
            found = _filled(self._text_rows(re.sub(bare_na, r"\1", self.text), separator))
        elif raven and separator == "\t" and not self.is_spreadsheet:
            lines = enumerate(io.StringIO(self.text, newline=None), 1)
            found = _filled((number, list(map(_unquoted, text.split("\t")))) for number, text in lines)
        else:
            found = self.cells(separator)
        rows = [(number, cells) for number, cells in found if number > header.line and cells != headings]
        if from_r and rows and all(len(cells) == len(headings) + 1 for _, cells in rows):
            headings = ["", *headings]  # the names of its rows
        if long := [(number, cells) for number, cells in rows if any(cells[len(headings) :])]:
            if not (raven and separator == "\t"):
                remedy = f"Put quotes around values that hold {separator!r}."
                raise InputError(*(f"{self.path}, line {line}: more cells than headings. {remedy}" for line, _ in long))
            headings = [*headings, *map(str, range(len(headings) + 1, max(len(cells) for _, cells in long) + 1))]
        return Table(self.path, headings, _padded(rows, len(headings)))

    @cached_property
    def lines(self) -> list[Cells]:
        """The rows of a list without headings, each cut by the separator that it shows."""
        if self.is_spreadsheet:
            return list(self.cells(""))
        return [
            (line, [cell.strip() for cell in _split(text.rstrip().lstrip(" "), f"{self.path}, line {line}")])
            for line, text in enumerate(self.text.splitlines(), 1)
            if not BLANK.fullmatch(text) and not COMMENT.match(text)
        ]

    def by_position(self, rows: Sequence[Cells]) -> Table:
        """Some of the `lines`, with their positions from 1 as headings."""
        width = max((len(cells) for _, cells in rows), default=0)
        return Table(self.path, [str(index + 1) for index in range(width)], _padded(rows, width))

    @cached_property
    def likely_headings(self) -> list[str]:
        """Those of the first of the widest rows near the top, for a message."""
        return max((each.headings for each, _ in self._first_rows), key=len, default=[])

    @cached_property
    def _first_rows(self) -> list[tuple[Header, set[str]]]:
        rows = []
        for separator in SEPARATORS:
            try:
                for line, cells in itertools.islice(self.cells(separator), ROWS_ABOVE_HEADER):
                    rows.append((Header(separator, line, cells), set(map(heading_key, cells))))
            except QuoteError:  # under a wrong separator, quotes stand in odd places
                continue
        return rows

    def _text_rows(self, text: str, separator: str) -> Iterator[Cells]:
        reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), 1
        try:
            for cells in reader:
                if reader.line_num > line and any(cell.count(separator) > 1 and "\n" in cell for cell in cells):
                    raise csv.Error
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise QuoteError(
                f'{self.path}, line {line}: a " opens here and is not closed. Close or remove it.'
            ) from None

    @cached_property
    def _spreadsheet_rows(self) -> list[Cells]:
        from python_calamine import CalamineError, CalamineWorkbook

        check_size(self.path, 64 * 2**20)
        try:
            book = CalamineWorkbook.from_path(self.path)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
        except (CalamineError, OSError) as error:
            raise InputError(f"{self.path}: not readable as a spreadsheet ({error}). Save it again.") from None
        filled = {name: rows for name, rows in sheets.items() if rows}
        if len(filled) > 1:
            raise InputError(f"{self.path}: has several sheets ({some(filled)}). Save the right one on its own.")
        rows = next(iter(filled.values()), [])
        return [(line, [_shown(value) for value in row]) for line, row in enumerate(rows, 1)]


class QuoteError(InputError):
    """A quotation mark that swallows the rows below it."""


class NoList(InputError):
    """A line that cannot be cut into the cells of a list."""


@lru_cache(4096)
def heading_key(heading: str) -> str:
    """`Onset (s)`, `onset_ms` and `ONSET` are one heading."""
    return re.sub(r"[\W_]+", "", without_unit(heading[:200])[0])


def _filled(rows: Iterable[Cells]) -> Iterator[Cells]:
    return ((line, cells) for line, raw in rows if any(cells := list(map(_clean, raw))))


def _padded(rows: Iterable[Cells], width: int) -> list[Cells]:
    return [(line, cells if len(cells) >= width else cells + [""] * (width - len(cells))) for line, cells in rows]


def _clean(cell: str) -> str:
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    return unescaped(cell) if "'" in cell else cell


def _unquoted(cell: str) -> str:
    """Without the quotes that a spreadsheet adds around a comma or another quote."""
    cell = cell.strip()
    added = cell[:1] == '"' and re.fullmatch(QUOTED, cell) and re.search('[,;]|""', cell[1:-1])
    return cell[1:-1].replace('""', '"') if added else cell


def _shown(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _split(text: str, place: str) -> list[str]:
    # Audacity quotes nothing, so between tabs a quotation mark is part of the label, unless the times have them too.
    if "\t" in text and not text.startswith('"'):
        return text.split("\t")
    start = int(is_audio(text.partition(" ")[0]))
    spaced = text.split(maxsplit=start + 2)
    if len(spaced) > start + 1 and all(is_time(cell) and cell[-1] != "," for cell in spaced[start : start + 2]):
        return spaced
    separator = next((mark for mark in "\t;|" if mark in text and (mark != "|" or "," not in text)), ",")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise NoList(f"{place}: not a row of a list ({error}).") from None
    if separator == "," and len(cells) > 3 and all(cell.isdigit() for cell in cells[:3]):
        raise NoList(f"{place}: commas stand for both decimals and columns. Separate the columns by tabs.")
    return cells
