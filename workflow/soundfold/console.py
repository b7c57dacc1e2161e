"""Tables for people to read in a terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from soundfold.formats.tables import read_own_table

DEMO_ADVICE = """\
These scores come from synthetic demo audio. They say nothing about real recordings.
To use your own:      soundfold init FOLDER && soundfold run
To use the TUT 2017 sets (a large download), add:  --config dataset=tut"""


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[_shown(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def closing_words(metric_tables: Iterable[str]) -> str:
    parts, demo = [], False
    for path in filter(Path.exists, map(Path, metric_tables)):
        header, *rows = read_own_table(path)
        numbers = [[*row[:3], *(float(cell) if cell else "" for cell in row[3:])] for row in rows]
        parts.append(f"{path}\n{aligned([header, *numbers])}")
        demo = demo or any(row[0] == "demo" for row in rows)
    return "".join(f"\n{part}\n" for part in [*parts, *([DEMO_ADVICE] if demo else [])])


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell == cell else "-"
    return "".join(character if character.isprintable() else "?" for character in str(cell))
