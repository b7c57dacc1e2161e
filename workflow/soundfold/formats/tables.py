"""Writing our own tab-separated tables, and reading them back."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from soundfold.files import atomic

# Spreadsheets run a cell that starts so as a formula. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[=+@-].", re.DOTALL)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        print_table(file, header, rows)


def print_table(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_written, row) for row in itertools.chain([header], rows))


def read_own_table(path: Path) -> Iterator[list[str]]:
    """The rows that `write_table` wrote, without the header."""
    with open(path, encoding="utf-8", newline="") as file:
        for row in itertools.islice(csv.reader(file, delimiter="\t"), 1, None):
            yield list(map(unescaped, row)) if "'" in "".join(row) else row


def unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _written(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
