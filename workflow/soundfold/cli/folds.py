"""Forgetting generated folds."""

from collections.abc import Sequence

from soundfold.core.errors import InputError, some, unknown
from soundfold.core.files import remove
from soundfold.core.layout import memory


def forget_folds(tasks: Sequence[str]) -> None:
    """Delete the remembered folds of `tasks`, or of all if none is named."""
    remembered = {folder.parent.name: folder for folder in sorted(memory("").glob("*/folds"))}
    if unknown_names := [task for task in tasks if task not in remembered]:
        raise InputError(*(f"No folds are remembered: {unknown('task', task, remembered)}" for task in unknown_names))
    for task in tasks or remembered:
        remove(remembered[task])
    if remembered:
        print(f"Forgot the folds of {some(tasks or remembered)}. The next run makes them afresh.")
    else:
        print("No folds are remembered here.")
