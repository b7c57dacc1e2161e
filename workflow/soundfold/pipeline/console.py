"""Tables for people to read in a terminal."""

import csv
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from soundfold.core.errors import InputError, some
from soundfold.core.layout import ROUNDS, SUMMARY, SURVEY_PAGE, VERDICTS
from soundfold.evaluation.verdicts import in_ten
from soundfold.io.tables import read_own_table, unescaped

MOST_PATHS_SHOWN, MOST_CLASSES_SHOWN, MOST_STEPS_SHOWN = 50, 20, 6
DEMO_ADVICE = """\
These scores come from synthetic demo audio. They say nothing about real recordings.
For your own, in a new folder:  soundfold init DATA_FOLDER && soundfold run
For the TUT 2017 sets (a large download), add:  --config dataset=tut"""


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Rows as text in columns."""
    cells = [[_shown(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def closing_words(results: Iterable[str]) -> str:
    """The scores and verdicts among `results`, and what to do next, for the end of a run."""
    parts, demo, results = [], False, list(results)
    for path in (Path(result) for result in results if result.endswith("/metrics.tsv")):
        rows = list(read_own_table(path))
        demo = demo or any(row[0] == "demo" for row in rows)
        if rows and str(path.with_name(VERDICTS)) in results:
            parts.append(_verdicts(path.with_name(VERDICTS), results))
        else:
            header = path.read_text(encoding="utf-8").partition("\n")[0].split("\t")
            numbers = [[*row[:3], *(float(cell) if cell else "" for cell in row[3:])] for row in rows]
            parts.append(f"{path}\n{aligned([header, *numbers])}")
    parts += [f"What was where and when: {page}" for each in results if (page := Path(each, SURVEY_PAGE)).exists()]
    return "".join(f"\n{part}\n" for part in [*parts, *([DEMO_ADVICE] if demo else [])])


def _verdicts(path: Path, results: Sequence[str]) -> str:
    """Those of the table's first system, which is the best."""
    with open(path, encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    system = table[0]["system"]
    rows = sorted((row for row in table if row["system"] == system), key=lambda row: -int(row["references"]))
    lines = [
        (
            f"  {unescaped(row['class'])}",
            row["verdict"],
            f"found {row['found']} of {row['references']}",
            f"{in_ten(int(row['wrong']), int(row['detections']))} detections wrong",
            f"{float(rate):,.1f} false alarms an hour" if (rate := row["false_alarms_per_hour"]) else "",
        )
        for row in rows[:MOST_CLASSES_SHOWN]
    ]
    steps = defaultdict(list)
    for row in rows:
        steps[row["next_step"]].append(unescaped(row["class"]))
    words = ", ".join(
        f"{count} {word}" for word, count in sorted(Counter(row["verdict"] for row in rows).items(), reverse=True)
    )
    model = str(path.parent / "models" / system)
    return "\n".join(
        [
            f"{path.parent.name}: {system} on held-out audio. Classes: {words}",
            aligned(lines),
            *([f"  and {len(rows) - len(lines)} more in {path}"] if len(rows) > len(lines) else []),
            *(_shown(f"For {some(labels, 3)}: {step}") for step, labels in list(steps.items())[:MOST_STEPS_SHOWN]),
            *(_last_round(table) for table in [path.with_name(ROUNDS)] if str(table) in results),
            f"Scores and mistakes: {path.with_name('report.html')}",
            *([f"Next: soundfold predict {shlex.quote(model)} YOUR_AUDIO --out found"] if model in results else []),
        ]
    )


def _last_round(path: Path) -> str:
    rows = list(read_own_table(path))
    changes = (
        f"{metric} {float(value):.3f}, {float(change):+.3f}"
        + (f" ({float(low):+.3f} to {float(high):+.3f})" if low else "")
        for _, _, number, _, metric, value, change, low, high in rows
        if number == rows[-1][2] and value and change
    )
    return f"Round {rows[-1][2]} against the one before, on the same held-out data: {'; '.join(changes)}"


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
    summaries = (path for result in results if (path := Path(result, SUMMARY)).exists())
    problems = [row[3] for path in summaries for row in read_own_table(path) if row[3]]
    return f"soundfold: the other files are done, but: {InputError(*problems)}" if problems else ""


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell == cell else "-"
    return "".join(character if character.isprintable() else "?" for character in str(cell))
