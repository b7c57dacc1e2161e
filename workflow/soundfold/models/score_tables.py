"""Another system's score tables, in sed_scores_eval's layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from soundfold.core.clock import Clock
from soundfold.core.errors import InputError
from soundfold.core.kinds import Kind
from soundfold.core.progress import progress
from soundfold.core.recordings import Recording
from soundfold.io.sheets import Sheet
from soundfold.models.learner import Fitted, Learner, Weights
from soundfold.models.scorer import Scorer
from soundfold.models.scores import ScoreLayout, write_scores
from soundfold.models.training_set import TrainingSet

TICKS_A_SECOND = 10**6
FINEST_STEP, LONGEST_SHORTFALL = 0.001, 1.0


class ScoreTables(Learner):
    """A model that was trained elsewhere."""

    type: Literal["scores"] = "scores"
    folder: Path

    is_trained: ClassVar[bool] = False

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        raise InputError("Score tables are not trained here.")

    def scorer(self, model: Fitted) -> Scorer:
        raise InputError("Score tables cannot score new audio.")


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
        product,
        ScoreLayout(tuple(classes), kind, False, clock),
        ((each.audio, frames(each, table)) for each, table in pairs),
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
    except ValueError, IndexError:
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
