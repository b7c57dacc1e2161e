"""Tools that make work on a stream of blocks equal one pass over the whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

WORK_PER_OVERLAP = 8  # rows near a seam are computed twice, so seams are kept well apart


def locally(
    blocks: Iterable[np.ndarray], function: Callable[[np.ndarray], np.ndarray], *, reach: int, step: int = 1
) -> Iterator[np.ndarray]:
    """Apply a function that maps rows to as many rows, each from its neighbours within `reach`.

    The function sees the true ends of the stream, so it treats them as it would in one pass.
    Each call starts at a multiple of `step` rows, for functions that stride.
    """
    reach += -reach % step
    held: np.ndarray | None = None
    done = 0  # rows at the start of `held` that are there as context only
    for block in blocks:
        if held is not None and (ready := (len(held) - reach) // step * step) > done + WORK_PER_OVERLAP * reach:
            yield function(held)[done:ready]
            held, done = held[ready - reach :], reach
        held = block if held is None else np.concatenate([held, block])
    if held is not None and len(held) > done:
        yield function(held)[done:]


def shared(blocks: Iterable[np.ndarray], count: int) -> list[Iterator[np.ndarray]]:
    """Copies of a stream. A block is held until all have had it, where itertools.tee would hold dozens."""
    stream, queues = iter(blocks), [deque[np.ndarray]() for _ in range(count)]

    def copy(own: deque[np.ndarray]) -> Iterator[np.ndarray]:
        while True:
            if not own:
                if (block := next(stream, None)) is None:
                    return
                for queue in queues:
                    queue.append(block)
            yield own.popleft()

    return list(map(copy, queues))


def mirrored(blocks: Iterable[np.ndarray], before: int, after: int) -> Iterator[np.ndarray]:
    """The samples, with a reflection at each end that does not repeat the edge sample."""
    stream, enough = iter(blocks), max(before, after) + 1
    held = np.zeros(0, np.float32)
    while len(held) < enough and (block := next(stream, None)) is not None:
        held = np.concatenate([held, block]) if len(held) else block
    if len(held) < enough:
        yield np.pad(held, (before, after), "reflect")
        return
    yield held[before:0:-1]
    yield held
    for block in stream:
        yield block
        held = np.concatenate([held[-enough:], block[-enough:]]) if len(block) < enough else block
    yield held[-2 : -after - 2 : -1]


def overlapping(blocks: Iterable[np.ndarray], *, size: int, hop: int, most: int | None = None) -> Iterator[np.ndarray]:
    """Stretches of the samples that each hold up to `most` whole windows. Together they hold every window once."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            count = min((len(held) - size) // hop + 1, most or len(held))
            yield held[: (count - 1) * hop + size]
            held = held[count * hop :]


def windows(blocks: Iterable[np.ndarray], *, size: int, hop: int) -> Iterator[np.ndarray]:
    """Every whole window of the samples, as read-only views [frames, size]."""
    for stretch in overlapping(blocks, size=size, hop=hop):
        yield np.lib.stride_tricks.sliding_window_view(stretch, size)[::hop]


def centred_windows(blocks: Iterable[np.ndarray], *, size: int, hop: int) -> Iterator[tuple[np.ndarray, int]]:
    """A window around each hop that holds a sample, with zeros outside the stream; and the hop's number of samples."""
    before = (size - hop) // 2
    held = np.zeros(before, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size], hop
            held = held[hop:]
    while len(held) > before:
        yield np.pad(held, (0, size - len(held))), min(hop, len(held) - before)
        held = held[hop:]
