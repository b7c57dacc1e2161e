"""Tools that make work on a stream of blocks equal one pass over the whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from soundfold.core.threads import in_parallel

WORK_PER_OVERLAP = 8  # rows near a seam are computed twice, so seams are kept well apart


def locally(
    blocks: Iterable[np.ndarray], function: Callable[[np.ndarray], np.ndarray], *, reach: int, step: int = 1
) -> Iterator[np.ndarray]:
    """Apply a function that maps rows to as many rows, each from its neighbours within `reach`.

    The function sees the true ends of the stream, so it treats them as it would in one pass.
    Each call starts at a multiple of `step` rows, for functions that stride.
    """
    return in_parallel(lambda part: function(part[0])[part[1]], _with_context(blocks, reach + -reach % step, step))


def _with_context(blocks: Iterable[np.ndarray], reach: int, step: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Overlapping parts, each with the rows that are its own."""
    held: np.ndarray | None = None
    done = 0  # rows at the start of `held` that are there as context only
    for block in blocks:
        if held is not None and (ready := (len(held) - reach) // step * step) > done + WORK_PER_OVERLAP * reach:
            yield held, slice(done, ready)
            held, done = held[ready - reach :], reach
        held = block if held is None else np.concatenate([held, block])
    if held is not None and len(held) > done:
        yield held, slice(done, None)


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


def periodic(shape: Callable[[int], np.ndarray], size: int) -> np.ndarray:
    """A taper such as `np.hanning` in its periodic form, which spectra use."""
    return shape(size + 1)[:-1]


def centred(blocks: Iterable[np.ndarray], *, size: int, hop: int, count: int) -> Iterator[tuple[np.ndarray, int]]:
    """Stretches that hold the windows around `count` hops, or at the end around those that still hold a sample.

    Outside the stream are zeros. Each comes with the number of samples in its hops.
    """
    before, whole = (size - hop) // 2, size + (count - 1) * hop
    held = np.zeros(before, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= whole:
            yield held[:whole], count * hop
            held = held[count * hop :]
    while (heard := min(count * hop, len(held) - before)) > 0:
        length = size + (heard - 1) // hop * hop
        yield np.pad(held[:length], (0, max(0, length - len(held)))), heard
        held = held[count * hop :]
