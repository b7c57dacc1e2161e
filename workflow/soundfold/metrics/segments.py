"""Segment-based counts: time is cut into equal segments, and any overlap makes a class active in one."""

import numpy as np

from soundfold.metrics.counts import SLACK, Counts, EventList

LAST_SEGMENT = 2**40  # years of the shortest segments; past it, many files would overflow the line


def count_segments(reference: EventList, estimate: EventList, *, seconds: float) -> Counts:
    """Works on the stretches between event boundaries, so its cost does not grow with the number of segments."""
    files, classes = reference.shape
    bounds = [_bounds(events, seconds) for events in (reference, estimate)]
    room = max(int(stops.max(initial=0)) for _, stops in bounds) + 1
    # The files go end to end on one line, with room for the longest each.
    on_line = [room * events.file + own for events, own in zip((reference, estimate), bounds, strict=True)]
    edges, places = np.unique(np.concatenate(on_line, axis=1), return_inverse=True)
    places_of = np.split(places.reshape(2, -1), [len(reference.file)], axis=1)
    file, segments = edges // room, np.diff(edges, append=0)

    def by_file(amounts: np.ndarray) -> np.ndarray:
        some = np.flatnonzero(amounts)
        return np.bincount(file[some], amounts[some] * segments[some], files)

    counts = Counts(*(np.zeros((files, columns)) for columns in (classes, classes, classes, 1)))
    misses, false_alarms = np.zeros((2, len(edges)), np.int32)
    for label in range(classes):
        true, found = (
            _active(own[:, events.label == label], len(edges))
            for events, own in zip((reference, estimate), places_of, strict=True)
        )
        for total, active in zip(counts, (true & found, true, found), strict=False):
            total[:, label] = by_file(active)
        misses += true & ~found
        false_alarms += found & ~true
    counts.other[:, 0] = by_file(np.minimum(misses, false_alarms))
    return counts


def _bounds(events: EventList, seconds: float) -> np.ndarray:
    """[2, events]: each one's first segment, and the one past its last."""
    first = np.floor((events.onset + SLACK) / seconds)
    stop = np.maximum(first, np.ceil((events.offset - SLACK) / seconds))
    return np.stack([first, stop]).clip(max=LAST_SEGMENT).astype(np.int64)


def _active(places: np.ndarray, size: int) -> np.ndarray:
    steps = np.zeros(size, np.int32)
    np.add.at(steps, places[0], 1)
    np.add.at(steps, places[1], -1)
    return np.cumsum(steps, out=steps) > 0
