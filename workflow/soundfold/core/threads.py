"""Letting one long recording use several cores. The work and its order stay the same, and so do the results."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


def threads_for(share: float, cores: int) -> int:
    """For a piece of work that is this share of all that runs side by side."""
    return max(1, math.floor(cores * share + 0.75))


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """Within it, `in_parallel` has so many threads."""
    with ThreadPoolExecutor(count) as pool:
        before = _pool.set((pool, count) if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(before)


def in_parallel[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a few items ahead if there are threads. It pays for functions that release the GIL."""
    if not (threads := _pool.get()):
        yield from map(function, items)
        return
    (pool, count), ahead = threads, deque[Future[Result]]()
    for item in items:
        ahead.append(pool.submit(function, item))
        if len(ahead) > 2 * count:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
