"""The decision settings in force for each class."""

import json
from collections.abc import Sequence
from pathlib import Path

from soundfold.config.base import Settings
from soundfold.config.system import Decision, Tuning


class Rules(Settings):
    configured: Decision
    tuned: Path | None = None  # what tuning wrote, which takes its place

    def by_class(self, classes: Sequence[str]) -> list[Decision]:
        tuned = json.loads(self.tuned.read_bytes())["rules"] if self.tuned else {}
        return [Decision(**tuned[label]) if label in tuned else self.configured for label in classes]

    def unproven(self) -> list[str]:
        """The classes for which tuning could not show that the target holds."""
        return json.loads(self.tuned.read_bytes())["unproven"] if self.tuned else []


class HeldOut(Settings):
    """What one system made of the held-out recordings."""

    predictions: Path
    scores: dict[str, list[Path]]  # by fold
    rules: dict[str, Rules]  # by fold
    target: Tuning | None  # if it was tuned for a precision or a false-alarm rate
