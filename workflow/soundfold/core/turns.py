"""Sharing a few places fairly among classes."""

import itertools
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")


def in_turns(piles: Iterable[Iterable[Item]], count: int) -> list[Item]:
    """The first of each pile, then the second of each, and so on, up to `count` in all."""
    dealt = itertools.chain.from_iterable(itertools.zip_longest(*piles))
    return list(itertools.islice((item for item in dealt if item is not None), count))


def piled(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items with each key, in their order."""
    piles: dict[Key, list[Item]] = {}
    for item in items:
        piles.setdefault(key(item), []).append(item)
    return piles
