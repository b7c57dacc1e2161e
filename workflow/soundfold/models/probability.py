"""Between scores on a log scale and probabilities, without overflow."""

from typing import NamedTuple

import numpy as np

from soundfold.config.base import Kind
from soundfold.features.clock import Clock


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(values, -80, 80)))


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over each row."""
    top = values.max(axis=1)
    return top + np.log(np.exp(np.maximum(values - top[:, None], -80)).sum(axis=1))


def outputs_for(classes: int, exclusive: bool) -> int:
    """Two exclusive classes need only one sigmoid output."""
    return 1 if exclusive and classes == 2 else classes


class Scale(NamedTuple):
    """What the columns, rows and values of a model's scores mean."""

    classes: tuple[str, ...]
    kind: Kind
    log: bool  # log-probabilities, or for events log-odds, rather than probabilities
    clock: Clock

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if not self.log:
            return scores
        return sigmoid(scores) if self.kind == "events" else np.exp(scores)
