"""Sharing a few places fairly among classes."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator


def taking_turns[Item](piles: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each pile, then the second of each, and so on. None is drawn before it is asked for."""
    waiting = deque(map(iter, piles))
    while waiting:
        for item in itertools.islice(pile := waiting.popleft(), 1):
            yield item
            waiting.append(pile)


def in_turns[Item](piles: Iterable[Iterable[Item]], count: int) -> list[Item]:
    """Up to `count` of them, as they take turns."""
    return list(itertools.islice(taking_turns(piles), count))


def piled[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items with each key, in their order."""
    piles: dict[Key, list[Item]] = {}
    for item in items:
        piles.setdefault(key(item), []).append(item)
    return piles
