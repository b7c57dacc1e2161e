"""Tables for people to read in a terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from soundfold.core.errors import InputError
from soundfold.io.tables import read_own_table

MOST_PATHS_SHOWN = 50
DEMO_ADVICE = """\
These scores come from synthetic demo audio. They say nothing about real recordings.
For your own, in a new folder:  soundfold init DATA_FOLDER && soundfold run
For the TUT 2017 sets (a large download), add:  --config dataset=tut"""


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Rows as text in columns."""
    cells = [[_shown(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def closing_words(results: Iterable[str]) -> str:
    """The headline scores among `results`, for the end of a run."""
    parts, demo = [], False
    for path in (Path(result) for result in results if result.endswith("/metrics.tsv")):
        header, rows = path.read_text(encoding="utf-8").partition("\n")[0].split("\t"), list(read_own_table(path))
        numbers = [[*row[:3], *(float(cell) if cell else "" for cell in row[3:])] for row in rows]
        parts.append(f"{path}\n{aligned([header, *numbers])}")
        demo = demo or any(row[0] == "demo" for row in rows)
    return "".join(f"\n{part}\n" for part in [*parts, *([DEMO_ADVICE] if demo else [])])


def outdated_results(paths: Sequence[str]) -> str:
    """Names the results that an earlier config, data or version left, and that this run did not renew."""
    if not paths:
        return ""
    lines = [f"  stale: {path}" for path in paths[:MOST_PATHS_SHOWN]]
    rest = [f"  and {len(paths) - len(lines)} more"] if len(paths) > len(lines) else []
    head = "note: these results come from an earlier config, data or version. Ask for them again, or delete them:"
    return "\n".join([head, *lines, *rest])


def unreadable_files(results: Iterable[str]) -> str:
    """What the summaries among `results` list. It makes a run fail, though all else is done."""
    summaries = (path for result in results if (path := Path(result, "summary.tsv")).exists())
    problems = [row[3] for path in summaries for row in read_own_table(path) if row[3]]
    return f"soundfold: the other files are done, but: {InputError(*problems)}" if problems else ""


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell == cell else "-"
    return "".join(character if character.isprintable() else "?" for character in str(cell))
