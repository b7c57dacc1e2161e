"""Turning a stream of frames into a stream of scores. Cross-validation and prediction both come here."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.core.kinds import Kind
from soundfold.core.streams import locally

Blocks = Iterable[np.ndarray]


class Scorer(NamedTuple):
    """From one recording's blocks of raw features, [frames, values], to blocks of scores, [frames, classes]."""

    score: Callable[[Blocks], Iterator[np.ndarray]]
    log: bool  # whether they are log-probabilities or log-odds, rather than probabilities


def frame_scorer(
    function: Callable[[np.ndarray], np.ndarray], *, reach: int = 0, step: int = 1, log: bool = False
) -> Scorer:
    """From a function that scores each frame by those within `reach`, in strides of `step`."""
    return Scorer(lambda blocks: locally(blocks, function, reach=reach, step=step), log)


def side_by_side(scorers: Sequence[Scorer]) -> Scorer:
    """Scorers for different classes as one. They must have one reach, so that their blocks stay in step."""

    def score(blocks: Blocks) -> Iterator[np.ndarray]:
        copies = itertools.tee(blocks, len(scorers))
        scores = (scorer.score(copy) for scorer, copy in zip(scorers, copies, strict=True))
        return map(np.hstack, zip(*scores, strict=True))

    return Scorer(score, scorers[0].log)


def outputs_for(classes: int, kind: Kind) -> int:
    """How many logits a network needs. Two exclusive classes share one."""
    return 1 if kind.exclusive and classes == 2 else classes


def probabilities_of(logits: np.ndarray, kind: Kind) -> np.ndarray:
    """[frames, classes], from a network's [frames, outputs]."""
    if not kind.exclusive:
        return scipy.special.expit(logits)
    if logits.shape[1] == 1:
        return scipy.special.expit(np.hstack([-logits, logits]))
    return scipy.special.softmax(logits, axis=1)
