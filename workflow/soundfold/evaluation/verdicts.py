"""For each class: how much is found, how much is wrong, whether that will do, and what to do next."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.metrics.bootstrap import share_interval
from soundfold.metrics.counts import ratio
from soundfold.metrics.judging import Judged

THRESHOLDS = np.arange(1, 20) / 20
USABLE, NEEDS_CHECKING, NOT_YET = "usable", "needs checking", "not yet"
USABLE_PRECISION, USABLE_RECALL, LEAST_SHARE = 0.8, 0.7, 0.3
FEWEST_REFERENCES = 20  # to call a class usable
TELLING_GAIN = 0.03  # in average precision, from half the labels to all
TELLING_SHARE = 0.25  # of the references, which are overlapped but not matched
MOST_IN_ONE_GROUP = 0.7


class Verdict(NamedTuple):
    label: str
    verdict: str
    found: int
    references: int
    wrong: int
    detections: int
    recall: float
    recall_low: float
    recall_high: float
    precision: float
    precision_low: float
    precision_high: float
    false_alarms_per_hour: float
    gain_from_labels: float
    next_step: str


def by_threshold(judged: Judged, classes: Sequence[str], hours: np.ndarray) -> Iterator[tuple[object, ...]]:
    """Class, threshold, precision, recall and false alarms an hour. `hours` were reviewed for each class."""
    precision, recall, false_alarms = _curves(judged)
    for column in np.unique(judged.reference.label).tolist():
        rows = zip(THRESHOLDS, precision[:, column], recall[:, column], false_alarms[:, column], strict=True)
        yield from (
            (classes[column], *map(float, row[:3]), float(row[3] / (hours[column] or math.nan))) for row in rows
        )


def verdicts(
    judged: Judged,
    loosely: Judged,
    classes: Sequence[str],
    groups: np.ndarray,
    hours: np.ndarray,
    gains: dict[str, float],
) -> Iterator[Verdict]:
    """`loosely` is judged by overlap alone. `groups` has each recording's, and `gains` the learning curve's."""

    def by_group(tally: np.ndarray) -> np.ndarray:
        totals = np.zeros((groups.max() + 1, len(classes)))
        np.add.at(totals, groups, tally)
        return totals.T

    found, references = by_group(judged.reference.tally(judged.found)), by_group(judged.reference.tally())
    right, detections = (by_group(judged.estimate.tally(own)) for own in (judged.right & judged.kept, judged.kept))
    touched, (precisions, recalls, _) = loosely.reference.tally(loosely.found).sum(axis=0), _curves(judged)
    for column, label in enumerate(classes):
        hits, count, made = (int(each[column].sum()) for each in (found, references, detections))
        wrong = made - int(right[column].sum())
        own = Verdict(
            label,
            "",
            hits,
            count,
            wrong,
            made,
            *share_interval(found[column], references[column]),
            *share_interval(right[column], detections[column]),
            wrong / hours[column] if hours[column] else math.nan,
            gains.get(label, math.nan),
            "",
        )
        own = own._replace(verdict=_word(own))
        usable = THRESHOLDS[(precisions[:, column] >= USABLE_PRECISION) & (recalls[:, column] >= USABLE_RECALL)]
        yield own._replace(next_step=_next_step(own, int(touched[column]), usable, references[column]))


def in_ten(part: float, whole: float) -> str:
    """A share in words, which never rounds some to none or to all."""
    if part in (0, whole):
        return "all" if part else "no"
    tenths = round(10 * part / whole)
    return "under 1 in 10" if tenths == 0 else "over 9 in 10" if tenths == 10 else f"{tenths} in 10"


def _curves(judged: Judged) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and the number of wrong detections, as [thresholds, classes]."""

    def passing(labels: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        return np.stack(
            [np.bincount(labels[confidence >= each], minlength=judged.estimate.shape[1]) for each in THRESHOLDS]
        )

    made = passing(judged.estimate.label, judged.confidence)
    right = passing(judged.estimate.label[judged.right], judged.confidence[judged.right])
    found = passing(judged.reference.label, judged.found_at)
    return ratio(right, made), ratio(found, judged.reference.tally().sum(axis=0)), made - right


def _word(own: Verdict) -> str:
    if own.precision >= USABLE_PRECISION and own.recall >= USABLE_RECALL and own.references >= FEWEST_REFERENCES:
        return USABLE
    return NEEDS_CHECKING if own.precision >= LEAST_SHARE and own.recall >= LEAST_SHARE else NOT_YET


def _next_step(own: Verdict, touched: int, usable_thresholds: np.ndarray, by_group: np.ndarray) -> str:
    if own.verdict == USABLE:
        return "Use it, and listen to a sample from each new site."
    if own.references < FEWEST_REFERENCES:
        return "Label more of it: there are too few examples to tell."
    if touched - own.found > TELLING_SHARE * own.references:
        return (
            "It overlaps many more than it finds, but misses their onsets. Unless you count single calls, set "
            "scoring.headline: segment."
        )
    if len(usable_thresholds):
        return f"Try a threshold of {usable_thresholds[len(usable_thresholds) // 2]:g}."
    if len(by_group) > 1 and by_group.max() > MOST_IN_ONE_GROUP * own.references:
        return "Label it at more sites or in more recordings: most of its examples are from one."
    if own.gain_from_labels >= TELLING_GAIN:
        return "Label more of it: it is still gaining from more labels."
    if own.gain_from_labels < TELLING_GAIN:
        return "More of the same labels gain little. Check them in the worst mistakes, or try another encoder."
    if own.precision < own.recall:
        return "Review its detections, so that it learns what it is confused with."
    return "Label more of it, faint examples too."
