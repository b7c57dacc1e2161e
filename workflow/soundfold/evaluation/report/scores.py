"""The metric tables, read back for the report."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from soundfold.config.task import Scoring
from soundfold.core.kinds import Kind
from soundfold.evaluation.measures import BASELINE
from soundfold.evaluation.tables import read_frame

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
    "presence_f1": "Presence F",
    "roc_auc": "ROC area",
    "psds1": "PSDS 1",
    "psds2": "PSDS 2",
}


MEANINGS = {
    "accuracy": "The share that gets the right label.",
    "balanced_accuracy": "The same for each class, averaged, so that rare classes count as much.",
    "precision": "The share of the detections that is right.",
    "recall": "The share of what was labelled that is found.",
    "f1": "Precision and recall in one: 1 if nothing is missed or wrong.",
    "false_alarms_per_hour": "Detections that match no event's onset, for the average class.",
    "average_precision": "How well the scores rank what was labelled above the rest, whatever the threshold.",
    "roc_auc": "The chance that a file with a tag scores above one without. Guessing gives 0.5.",
    "calibration_error": "By how much the confidence differs from the share that is right, on average.",
    "error_rate": "Misses, false alarms and confusions for each labelled one. Finding nothing gives 1.",
    "loss": "How little probability the right labels get.",
    "psds1": "Recall over all thresholds, up to 100 false alarms an hour, with strict timing.",
    "psds2": "The same with loose timing, and a penalty for confusing classes.",
}  # in the order in which they are shown


class Value(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        """Whether an interval could be computed."""
        return not math.isnan(self.low)


class Difference(NamedTuple):
    other: str
    value: Value

    @property
    def is_real(self) -> bool:
        """Whether its interval leaves out zero."""
        return self.value.low > 0 or self.value.high < 0


def title(metric: str) -> str:
    """A metric's name in words."""
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def meaning(metric: str) -> str:
    """A metric in a sentence."""
    return MEANINGS[_measure(metric)]


def _measure(metric: str) -> str:
    return re.sub("^(event|segment|frame|presence)_", "", metric)


def lower_is_better(metric: str) -> bool:
    """True of errors, losses and false alarms."""
    return any(word in metric for word in ("error", "loss", "false"))


class Scores:
    def __init__(self, folder: Path, kind: Kind, scoring: Scoring, unlisted: Collection[str] = ()) -> None:
        """The `unlisted` systems are only members of others, and are ranked behind those."""
        self.folder, self.kind, self.headline = folder, kind, kind.headline.format(scoring.headline)
        table = self.table("metrics.tsv")
        self.overall: dict[str, dict[str, Value]] = defaultdict(dict)
        for row in table.itertuples():
            self.overall[row.system][row.metric] = Value(row.value, row.ci_low, row.ci_high)
        self.metrics = sorted(dict.fromkeys(table["metric"]), key=lambda metric: list(MEANINGS).index(_measure(metric)))
        leading = table[table["metric"] == self.headline].fillna({"value": 0})
        by_value = leading.sort_values("value", ascending=False, kind="stable")["system"].tolist()
        self.ranked = sorted(by_value, key=unlisted.__contains__)
        self.first_is_best = self.ranked[:1] == by_value[:1]
        self.drawn = [system for system in self.ranked if system != BASELINE][:MOST_SYSTEMS_DRAWN]

    def table(self, name: str) -> pd.DataFrame:
        """One of the metric tables."""
        return read_frame(self.folder / name)

    def by(self, what: str) -> dict[str, dict[str, dict[str, float]]]:
        """By metric, then class, fold or group, then system."""
        return {
            metric: rows.pivot(index=what, columns="system", values="value").loc[rows[what].unique()].to_dict("index")
            for metric, rows in self.table(f"metrics_by_{what}.tsv").groupby("metric")
        }

    def lead_of_the_best(self) -> list[Difference]:
        """Over each other system, in the headline metric."""
        best, leads, table = self.ranked[0], {}, self.table("comparison.tsv")
        for row in table[table["metric"] == self.headline].itertuples():
            if row.system == best:
                leads[row.versus] = Value(row.difference, row.ci_low, row.ci_high)
            elif row.versus == best:
                leads[row.system] = Value(-row.difference, -row.ci_high, -row.ci_low)
        return [Difference(other, leads[other]) for other in self.ranked[1:]]

    def best_in(self, metric: str) -> float:
        """The best value of a metric among the systems."""
        values = [
            value for own in self.overall.values() if metric in own and not math.isnan(value := own[metric].value)
        ]
        return (min if lower_is_better(metric) else max)(values, default=math.nan)
