"""The steady level of each band around each frame, from a fixed local window."""

from collections.abc import Iterable, Iterator

import numpy as np

from soundfold.features.streams import locally

POINTS = 31


def with_background(blocks: Iterable[np.ndarray], *, frames: int) -> Iterator[np.ndarray]:
    """Each frame, followed by the median of `POINTS` short means that span about `frames` around it."""
    step = max(1, round(frames / POINTS))

    def joined(values: np.ndarray) -> np.ndarray:
        starts = np.arange(0, len(values), step)
        means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values)).astype(np.float32)[:, None]
        padded = np.pad(means.T, ((0, 0), (POINTS // 2, POINTS // 2)), "symmetric")
        medians = np.sort(np.lib.stride_tricks.sliding_window_view(padded, POINTS, axis=1))[..., POINTS // 2].T
        return np.hstack([values, np.repeat(medians, step, axis=0)[: len(values)]])

    return locally(blocks, joined, reach=step * (POINTS // 2 + 1), step=step)
