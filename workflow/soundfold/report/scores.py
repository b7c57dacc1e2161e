"""The metric tables, read back for the report."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from soundfold.config.base import Kind
from soundfold.config.task import Scoring
from soundfold.formats.tables import read_own_table
from soundfold.metrics.measures import BASELINE

MOST_SYSTEMS_DRAWN = 6
TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F",
    "event_error_rate": "Event error rate",
    "event_f1": "Event F",
    "segment_error_rate": "Segment error rate",
    "segment_f1": "Segment F",
    "frame_f1": "Frame F",
    "psds1": "PSDS 1",
    "psds2": "PSDS 2",
}


class Value(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


class Difference(NamedTuple):
    other: str
    value: Value

    @property
    def is_real(self) -> bool:
        return self.value.low > 0 or self.value.high < 0


def title(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def lower_is_better(metric: str) -> bool:
    return any(word in metric for word in ("error", "loss", "false"))


def number(cell: str) -> float:
    return float(cell) if cell else math.nan


class Scores:
    def __init__(self, folder: Path, kind: Kind, scoring: Scoring) -> None:
        self.folder = folder
        self.headline = {"clips": "accuracy", "segments": "frame_accuracy"}.get(kind, f"{scoring.headline}_f1")
        self.overall: dict[str, dict[str, Value]] = defaultdict(dict)
        for system, metric, *cells in self.rows("metrics.tsv"):
            self.overall[system][metric] = Value(*map(number, cells))
        self.metrics = list(
            dict.fromkeys([self.headline, *(metric for own in self.overall.values() for metric in own)])
        )
        self.ranked = sorted(self.overall, key=lambda system: -_or_zero(self.overall[system][self.headline].value))
        self.drawn = [system for system in self.ranked if system != BASELINE][:MOST_SYSTEMS_DRAWN]

    def rows(self, name: str) -> list[list[str]]:
        """Without the header and the dataset."""
        return [row[1:] for row in read_own_table(self.folder / name)]

    def by(self, what: str) -> dict[str, dict[str, dict[str, float]]]:
        """By metric, then class, fold or group, then system."""
        table: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for system, owner, metric, value in self.rows(f"metrics_by_{what}.tsv"):
            table[metric][owner][system] = number(value)
        return table

    def lead_of_the_best(self) -> list[Difference]:
        """Over each other system, in the headline metric."""
        best, leads = self.ranked[0], {}
        for system, versus, metric, *cells in self.rows("comparison.tsv"):
            value, low, high = map(number, cells)
            if metric == self.headline and best in (system, versus):
                leads[versus if system == best else system] = (
                    Value(value, low, high) if system == best else Value(-value, -high, -low)
                )
        return [Difference(other, leads[other]) for other in self.ranked[1:]]

    def best_in(self, metric: str) -> float:
        values = [
            value for own in self.overall.values() if metric in own and not math.isnan(value := own[metric].value)
        ]
        return (min if lower_is_better(metric) else max)(values, default=math.nan)


def _or_zero(value: float) -> float:
    return 0.0 if math.isnan(value) else value
