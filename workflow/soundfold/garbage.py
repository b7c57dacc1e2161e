"""Pausing Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For large imports and plans. The collector would walk their objects again and again, and free none."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
