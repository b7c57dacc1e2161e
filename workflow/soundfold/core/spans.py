"""Arithmetic on sorted lists of time spans."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

Span = tuple[float, float]


def union(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sorted spans that neither touch nor overlap."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif stop > start:
            merged.append((start, stop))
    return tuple(merged)


def parts_inside(onset: float, offset: float, spans: Sequence[Span]) -> Iterator[Span]:
    """What is left of one span, or one point, within `spans`."""
    index = max(0, bisect_right(spans, (onset, float("inf"))) - 1)
    while index < len(spans) and spans[index][0] <= offset:
        start, stop = max(onset, spans[index][0]), min(offset, spans[index][1])
        if start < stop or start == stop == onset == offset:
            yield start, stop
        index += 1


def intersection(first: Iterable[Span], second: Sequence[Span]) -> tuple[Span, ...]:
    """The time that both cover."""
    return union(part for start, stop in first for part in parts_inside(start, stop, second))


def without(spans: Iterable[Span], holes: Iterable[Span]) -> tuple[Span, ...]:
    """The time in `spans` that no hole covers."""
    edges = [float("-inf"), *(edge for hole in union(holes) for edge in hole), float("inf")]
    return intersection(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def length(spans: Iterable[Span]) -> float:
    """In seconds, of spans that do not overlap."""
    return sum(stop - start for start, stop in spans)


def equal_parts(spans: Sequence[Span], count: int) -> list[tuple[Span, ...]]:
    """`spans` in so many parts that take the same time."""
    cuts = [0.0, *(time_at_share(spans, part / count) for part in range(1, count)), float("inf")]
    return [intersection([part], spans) for part in pairwise(cuts)]


def time_at_share(spans: Sequence[Span], share: float) -> float:
    """The moment by which `share` of the time in `spans` has passed."""
    left = share * length(spans)
    for start, stop in spans:
        if left <= stop - start:
            return start + left
        left -= stop - start
    return spans[-1][1]
