"""The mean and standard deviation of each feature, from a stream."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

CONSTANT_BELOW = 1e-4  # relative to the mean: what float32 cannot tell from rounding


class Normalizer(NamedTuple):
    mean: np.ndarray
    std: np.ndarray

    def apply(self, frames: np.ndarray) -> np.ndarray:
        return (frames - self.mean) / self.std


def fit_normalizer(blocks: Iterable[np.ndarray], size: int) -> Normalizer:
    count, shift, total, squares = 0, np.zeros(size), np.zeros(size), np.zeros(size)
    for block in filter(len, blocks):
        if not count:
            shift = block.mean(axis=0, dtype=np.float64)  # keeps the sum of squares small
        centred = block - shift
        count += len(block)
        total += centred.sum(axis=0)
        squares += np.einsum("ij,ij->j", centred, centred)
    mean = shift + total / max(count, 1)
    std = np.sqrt(np.maximum(squares - total**2 / max(count, 1), 0) / max(count - 1, 1))
    std[std < CONSTANT_BELOW * np.maximum(1, np.abs(mean))] = 1
    return Normalizer(mean.astype(np.float32), std.astype(np.float32))
