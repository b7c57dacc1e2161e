"""Cutting a long recording into windows, for models that learnt from whole files."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Recording
from soundfold.core.spans import Span, length

USUAL_FILES = 0.9  # the share of the training files that fit into a window
LONGEST_FOR_TAGS = 60.0


def usual_window(kind: Kind, recordings: Sequence[Recording]) -> float:
    """In seconds, about as long as the files that a model was trained on."""
    seconds = float(f"{np.quantile([length(each.reviewed) for each in recordings], USUAL_FILES):.2g}")
    return min(seconds, LONGEST_FOR_TAGS) if kind.has_tags else seconds


def by_window(
    blocks: Iterable[np.ndarray], clock: Clock, seconds: float | None, join: np.ufunc
) -> Iterator[tuple[Span, np.ndarray]]:
    """Each window, and its frames joined into one row. What is left at the end goes with the last, which has no end."""
    size = max(1.0, clock.frames_in(seconds)) if seconds else math.inf
    step, held, reached = max(seconds or 0.0, clock.hop_seconds), dict[int, np.ndarray](), 0
    for block in filter(len, blocks):
        numbers = ((reached + np.arange(len(block)) + 0.5) // size).astype(np.intp)
        starts, reached = np.flatnonzero(np.diff(numbers, prepend=-1)), reached + len(block)
        for number, row in zip(numbers[starts].tolist(), join.reduceat(block, starts), strict=True):
            held[number] = join(held[number], row) if number in held else row
            if len(held) > 2:
                yield ((number - 2) * step, (number - 1) * step), held.pop(number - 2)
    if len(held) == 2 and reached + 0.5 >= (max(held) + 1) * size:
        yield (min(held) * step, max(held) * step), held.pop(min(held))
    if held:
        yield (min(held) * step, math.inf), join.reduce(list(held.values()))
