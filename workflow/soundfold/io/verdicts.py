"""Finding and reading the tables of verdicts that the review page saves."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundfold.core.answers import NO, UNSURE, YES, round_of
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.recordings import Answer
from soundfold.io.listing import composed, list_files
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet
from soundfold.io.times import TimeReader, ticks_in_a_second

COLUMNS = ("file", "onset", "offset", "label", "verdict")
WORDS = {
    **dict.fromkeys(("yes", "y", "true", "1", "correct", "right"), YES),
    **dict.fromkeys(("no", "n", "false", "0", "incorrect", "wrong"), NO),
    **dict.fromkeys(("unsure", "u", "?", "maybe", "uncertain", "not sure"), UNSURE),
}
SAVE = re.compile(r"verdicts.*\.(\w{6})\.save(\d{1,6})\.\w+")  # a listener's mark, and how often they have saved


def is_verdict_table(name: str) -> bool:
    """By its name."""
    return posixpath.basename(name).lower().startswith("verdicts") and name.lower().endswith(TABLE_SUFFIXES)


def find_tables(places: Iterable[Path]) -> list[Path]:
    """Each of `places` that is a file, and the tables of verdicts below the others."""
    tables = []
    for place in places:
        files = {} if place.is_file() else list_files(Path(os.path.abspath(place)), with_outputs=True)
        tables += [place] if place.is_file() else [Path(path) for name, path in files.items() if is_verdict_table(name)]
    return tables


def read_answers(tables: Iterable[Path], findings: Findings) -> list[Answer]:
    """Their rows that have a verdict. A listener's later save of a page takes the place of the earlier ones."""
    saves = [(SAVE.fullmatch(path.name), path) for path in dict.fromkeys(tables)]
    last = dict(sorted((save[1], int(save[2])) for save, _ in saves if save))
    answers: list[Answer] = []
    for save, path in saves:
        if not save or int(save[2]) == last[save[1]]:
            with findings.collecting():
                answers += list(_rows(path, findings))
    return answers


def _rows(path: Path, findings: Findings) -> Iterator[Answer]:
    sheet = Sheet(path)
    if not (header := sheet.header(*([name] for name in COLUMNS))):
        raise InputError(
            f"{path}: a table of verdicts needs the columns {some(COLUMNS)}, and this has "
            f"{some(map(repr, sheet.likely_headings), 8)[:200] or 'none'}. If it is something else, rename it."
        )
    table, number = sheet.table(header), round_of(f"{path.parent.name}/{path.name}")
    columns = [table.values(table.find([name])) for name in (*COLUMNS, "sample")]
    seconds = TimeReader([*columns[1], *columns[2]])
    ticks = [ticks_in_a_second(table.headings[index], None) for index in table.find_all(["onset", "offset"])]
    for place, file, onset, offset, label, word, sample in zip(table.places, *columns, strict=True):
        if not word:
            continue
        with findings.collecting():
            if not (verdict := WORDS.get(word.casefold().rstrip("."))):
                raise InputError(f"{place}: the verdict '{word[:40]}' is not yes, no or unsure.")
            if not file or not label:
                raise InputError(f"{place}: a verdict needs its file and its label.")
            span = seconds(onset, "onset", place, ticks[0]), seconds(offset, "offset", place, ticks[1])
            if not 0 <= span[0] < span[1]:
                raise InputError(f"{place}: {span[0]:g}-{span[1]:g} s is no stretch of a recording.")
            yield Answer(file, *span, " ".join(composed(label).split()), verdict, number, sample, place)
