"""Blocks of time, to resample where there are too few groups."""

from collections.abc import Sequence

from soundfold.core.kinds import Kind
from soundfold.core.recordings import Recording
from soundfold.core.spans import equal_parts, length
from soundfold.metrics.bootstrap import FEWEST_GROUPS

SHORTEST_SECONDS = 20  # shorter blocks would share their bouts and backgrounds
USUAL_COUNT = 30


def time_blocks(kind: Kind, tested: Sequence[Recording]) -> list[tuple[int, Recording]]:
    """Parts of `tested`, each with its recording's row. None where the groups suffice, or the time does not."""
    timed = [(row, each) for row, each in enumerate(tested) if kind.timed and not each.weak]
    total = sum(length(each.reviewed) for _, each in timed)
    if len({each.group for each in tested}) >= FEWEST_GROUPS or total < FEWEST_GROUPS * SHORTEST_SECONDS:
        return []
    seconds, blocks = max(SHORTEST_SECONDS, total / USUAL_COUNT), []
    for row, each in timed:
        count = max(1, int(length(each.reviewed) / seconds))
        blocks += [(row, each._replace(reviewed=part)) for part in equal_parts(each.reviewed, count)]
    return blocks if len(blocks) >= FEWEST_GROUPS and any(each.events for _, each in blocks) else []
