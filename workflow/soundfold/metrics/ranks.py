"""How well scores rank files: average precision and the area under the ROC curve, also under resampling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.metrics.bootstrap import resampled_weights
from soundfold.metrics.counts import class_mean, ratio


class Ranked(NamedTuple):
    """One class's files."""

    truth: np.ndarray
    scores: np.ndarray
    groups: np.ndarray  # the number of each file's group


class Areas(NamedTuple):
    by_class: np.ndarray
    draws: np.ndarray  # of the mean over the classes


def areas(classes: Sequence[Ranked], groups: int) -> dict[str, Areas]:
    """`average_precision` and `roc_auc`. Each class must have a true file."""
    tallies = [_tally(each, groups) for each in classes]

    def weighted(weights: np.ndarray) -> np.ndarray:
        """[metrics, rows of `weights`, classes]"""
        columns = np.ascontiguousarray(weights.T, np.float32)
        return np.stack([_areas(true @ columns, false @ columns) for true, false in tallies], axis=2)

    plain = weighted(np.ones((1, groups)))
    draws = np.hstack([list(map(class_mean, weighted(weights))) for weights in resampled_weights(groups)])
    return {
        name: Areas(own[0], _centred(drawn, class_mean(own)[0]))
        for name, own, drawn in zip(("average_precision", "roc_auc"), plain, draws, strict=True)
    }


def _tally(ranked: Ranked, groups: int) -> tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]:
    """Each group's true files at each score that one has, from the top; its false ones above, at and below each."""
    truth, scores, owners = ranked
    levels = np.unique(-scores[truth])
    places = np.searchsorted(levels, -scores, "left") + np.searchsorted(levels, -scores, "right")

    def counted(rows: np.ndarray, columns: np.ndarray, size: int) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (size, groups))

    return (
        counted(places[truth] // 2, owners[truth], len(levels)),
        counted(places[~truth], owners[~truth], 2 * len(levels) + 1),
    )


def _areas(true: np.ndarray, false: np.ndarray) -> np.ndarray:
    hits, false_alarms = (np.cumsum(each, axis=0, dtype=np.float64) for each in (true, false))
    precision = ratio(hits, hits + false_alarms[1::2], 0)
    outranked = false_alarms[-1] - false_alarms[1::2] + false[1::2] / 2
    return np.stack(
        [
            ratio((true * precision).sum(axis=0), hits[-1]),
            ratio((true * outranked).sum(axis=0), hits[-1] * false_alarms[-1]),
        ]
    )


def _centred(draws: np.ndarray, value: float) -> np.ndarray:
    """A resample repeats some files and lacks others, which flatters the average precision of a rare class."""
    finite = draws[np.isfinite(draws)]
    return (draws + value - np.median(finite)).clip(0, 1) if len(finite) else draws
