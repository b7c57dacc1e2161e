"""Dividing files among jobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

USUAL_MOST_FILES = 1000
MOST_FILES = 2000  # where short files lie together
LEAST_SECONDS, MOST_SECONDS = 300, 20 * 3600
Item = TypeVar("Item")


def batches(items: Sequence[Item], seconds: Sequence[float], cores: int) -> list[list[Item]]:
    """Runs of about equal length: enough to keep the cores busy, few enough that start-up does not count."""
    total = sum(seconds)
    count = math.ceil(max(min(cores, total // LEAST_SECONDS), total / MOST_SECONDS, len(items) / USUAL_MOST_FILES, 1))
    runs, reached = defaultdict(list), 0.0
    for item, own in zip(items, seconds, strict=True):
        runs[int((reached + own / 2) / total * count)].append(item)
        reached += own
    return [run[start : start + MOST_FILES] for run in runs.values() for start in range(0, len(run), MOST_FILES)]
