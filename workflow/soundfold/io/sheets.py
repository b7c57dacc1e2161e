"""Reading people's tables, from text or spreadsheets."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from soundfold.core.errors import InputError, some
from soundfold.core.files import check_size, read_text
from soundfold.io.tables import unescaped

SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", *SPREADSHEET_SUFFIXES)
SEPARATORS = "\t;,|"
ROWS_ABOVE_HEADER = 30

Columns = Mapping[str, Sequence[str]]  # our name for a column, and the headings that it may have, best first
Cells = tuple[int, list[str]]  # a line number, and what stands there


class Row(NamedTuple):
    place: str
    cells: dict[str, str]


class Table(NamedTuple):
    headings: dict[str, str]  # of the columns that were found
    other_headings: list[str]
    rows: list[Row]


class Sheet:
    """A file of rows. Its separator is whichever one reveals the columns that a reader asks for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_spreadsheet = path.suffix.lower() in SPREADSHEET_SUFFIXES

    @cached_property
    def text(self) -> str:
        """The decoded file."""
        return read_text(self.path)

    def cells(self, separator: str) -> Iterator[Cells]:
        """The rows that hold anything."""
        rows = self._spreadsheet_rows if self.is_spreadsheet else self._text_rows(separator)
        return ((line, cells) for line, raw in rows if any(cells := list(map(_clean, raw))))

    def find(self, columns: Columns, required: Sequence[str]) -> Table | None:
        """The table under the first row that names all `required` columns, if there is such a row."""
        headers = list(filter(None, (self._header(separator, columns, required) for separator in SEPARATORS)))
        if not headers:
            return None
        separator, (header_line, header), found = max(headers, key=lambda header: (len(header[2]), len(header[1][1])))
        keys = [_key(heading) for heading in header]
        if twice := [header[index] for index in found.values() if keys.count(keys[index]) > 1]:
            raise InputError(f"{self.path}, line {header_line}: two columns are called '{twice[0]}'. Rename one.")
        rows, problems = [], []
        for line, cells in self.cells(separator):
            if line <= header_line or cells == header:
                continue
            place = f"{self.path}, line {line}"
            if any(cells[len(header) :]):
                problems.append(f"{place}: more cells than headings. Put quotes around values that hold {separator!r}.")
            cells += [""] * (len(header) - len(cells))
            rows.append(Row(place, {name: cells[index] for name, index in found.items()}))
        if problems:
            raise InputError(*problems)
        others = [heading for index, heading in enumerate(header) if heading and index not in found.values()]
        return Table({name: header[index] for name, index in found.items()}, others, rows)

    def has(self, columns: Columns, required: Sequence[str]) -> bool:
        """Whether this is such a table at all. Not every text file in a folder is meant for us."""
        try:
            return any(self._header(separator, columns, required) for separator in SEPARATORS)
        except InputError:
            return False

    def table(self, columns: Columns, required: Sequence[str]) -> Table:
        """As `find`, but a file without the required columns is refused."""
        if found := self.find(columns, required):
            return found
        first = next(self.cells("\t"), (0, ["nothing"]))[1]
        raise InputError(
            f"{self.path}: no header row with the column(s) {', '.join(required)}, separated by tabs, commas or "
            f"semicolons. It starts with: {some(first, 8)[:200]}"
        )

    def _header(
        self, separator: str, columns: Columns, required: Sequence[str]
    ) -> tuple[str, Cells, dict[str, int]] | None:
        for line, cells in itertools.islice(self._lenient_cells(separator), ROWS_ABOVE_HEADER):
            keys, found = [_key(cell) for cell in cells], {}
            for name, headings in columns.items():
                if matches := [keys.index(key) for key in map(_key, headings) if key in keys]:
                    found[name] = matches[0]
            if found.keys() >= set(required):
                return separator, (line, cells), found
        return None

    def _lenient_cells(self, separator: str) -> Iterator[Cells]:
        """Under a wrong separator, quotes stand in odd places. That is no fault of the file."""
        try:
            yield from self.cells(separator)
        except QuoteError:
            return

    def _text_rows(self, separator: str) -> Iterator[Cells]:
        reader = csv.reader(io.StringIO(self.text, newline=None), delimiter=separator, skipinitialspace=True)
        line = 1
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


def _clean(cell: str) -> str:
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    return unescaped(cell) if "'" in cell else cell


def _shown(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _key(heading: str) -> str:
    """`Onset (s)`, `onset_s` and `ONSET` are one heading."""
    return re.sub(r"[\W_]+", "", re.sub(r"[\W_]+(s|sec|secs|seconds)\W*$", "", heading.casefold()))
