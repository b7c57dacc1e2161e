"""RTTM, the lists of who speaks when."""

import re

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations import columns
from soundfold.io.annotations.marks import Annotation, files_of
from soundfold.io.sheets import Sheet

TURN = re.compile(r"^SPEAKER\s+\S+\s+\S+\s+\d\S*\s+\d\S*\s+<NA>", re.MULTILINE | re.IGNORECASE)
FILE, ONSET, DURATION, SPEAKER = 1, 3, 4, 7


def read_rttm(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is a line of the type SPEAKER. Lines of other types are about words and regions."""
    if not TURN.search(sheet.text[: 2**16]):
        return None
    lines = ((number, line.split()) for number, line in enumerate(sheet.text.splitlines(), 1))
    table = sheet.by_position([(number, cells) for number, cells in lines if cells and cells[0].upper() == "SPEAKER"])
    if len(table.headings) <= SPEAKER:
        raise InputError(f"{sheet.path}: an RTTM line has its speaker in field {SPEAKER + 1}, which is missing.")
    labels = ["" if name == "<NA>" else name for name in table.values(SPEAKER)]
    marks = columns.marks_of(table, onset=ONSET, duration=DURATION, labels=labels, files=table.values(FILE))
    return Annotation("RTTM list", marks, files_of(marks))
