"""Another system's score tables, in sed_scores_eval's layout, as the scores of one fold."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from soundfold.config.base import Kind
from soundfold.data.catalogue import Recording
from soundfold.errors import InputError
from soundfold.features.clock import Clock
from soundfold.formats.sheets import Sheet
from soundfold.models.probability import Scale
from soundfold.models.score_files import write_scores
from soundfold.progress import progress

TICKS_A_SECOND = 10**6
FINEST_STEP, LONGEST_SHORTFALL = 0.001, 1.0


def import_scores(
    product: Path, *, recordings: list[Recording], tables: list[Path], classes: list[str], kind: Kind
) -> None:
    """Frames are as long as the first table's usual row; each takes the row at its centre."""
    first = _read(tables[0], classes)
    step = max(FINEST_STEP, float(np.median(first[:, 1] - first[:, 0])))
    clock = Clock(TICKS_A_SECOND, round(step * TICKS_A_SECOND))

    def frames(recording: Recording, table: Path) -> Iterator[np.ndarray]:
        rows, seconds = _read(table, classes), recording.audio.seconds
        if abs(rows[-1, 1] - seconds) > LONGEST_SHORTFALL + step:
            raise InputError(
                f"{table}: ends at {rows[-1, 1]:g} s, but {recording.name} lasts {seconds:.2f} s. Score it whole."
            )
        centres = (np.arange(clock.touched(0, seconds)[1]) + 0.5) * clock.hop / clock.rate
        yield rows[np.searchsorted(rows[:, 1], centres).clip(max=len(rows) - 1), 2:].astype(np.float32)

    pairs = progress(zip(recordings, tables, strict=True), len(tables), "tables")
    write_scores(
        product, Scale(tuple(classes), kind, False, clock), ((each.audio, frames(each, table)) for each, table in pairs)
    )


def _read(path: Path, classes: list[str]) -> np.ndarray:
    """Rows of onset, offset and a score for each class."""
    names = ["onset", "offset", *classes]
    header, *rows = [cells for _, cells in Sheet(path).cells("\t")] or [[]]
    columns = {heading.casefold(): index for index, heading in enumerate(header)} | {
        heading: index for index, heading in enumerate(header)
    }
    if missing := [name for name in names if name not in columns and name.casefold() not in columns]:
        raise InputError(
            f"{path}: has no column '{missing[0]}'. It needs onset, offset and a column for each class, between tabs."
        )
    order = [columns[name if name in columns else name.casefold()] for name in names]
    try:
        values = np.array([[row[index] for index in order] for row in rows], np.float64).reshape(-1, len(names))
    except (ValueError, IndexError):
        raise InputError(f"{path}: every cell below the header must be a number.") from None
    if (
        not len(values)
        or not (np.abs(values[1:, 0] - values[:-1, 1]) < 1e-3).all()
        or not (values[:, 1] >= values[:, 0]).all()
    ):
        raise InputError(f"{path}: each row must start where the one before it ends.")
    if not ((values[:, 2:] >= 0) & (values[:, 2:] <= 1)).all():
        raise InputError(f"{path}: scores must lie between 0 and 1. Apply a sigmoid or softmax first.")
    return values
