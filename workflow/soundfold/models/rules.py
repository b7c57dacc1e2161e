"""The decision settings in force for each class."""

import json
from collections.abc import Sequence
from pathlib import Path

from soundfold.config.base import Settings
from soundfold.config.system import Decision


class Rules(Settings):
    configured: Decision
    tuned: tuple[Path, ...] = ()  # what tuning wrote, which takes its place

    def by_class(self, classes: Sequence[str]) -> list[Decision]:
        tuned = {label: rule for path in self.tuned for label, rule in json.loads(path.read_bytes()).items()}
        return [Decision(**tuned[label]) if label in tuned else self.configured for label in classes]


class HeldOut(Settings):
    """What one system made of the held-out recordings."""

    predictions: Path
    scores: dict[str, list[Path]]  # by fold
    rules: dict[str, Rules]  # by fold
    has_target: bool  # whether it was tuned for a precision or a false-alarm rate
