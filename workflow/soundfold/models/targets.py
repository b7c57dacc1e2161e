"""From events to a label for each frame."""

from collections.abc import Iterable, Sequence

import numpy as np

from soundfold.config.base import Kind
from soundfold.data.catalogue import Event, Recording
from soundfold.features.clock import Clock
from soundfold.models.reviewed import reviewed_frames

UNKNOWN = -1


def frame_targets(recording: Recording, classes: Sequence[str], kind: Kind, clock: Clock, count: int) -> np.ndarray:
    """[frames, classes] of 1, 0 or UNKNOWN."""
    if kind == "events":
        targets = _event_roll(recording.events, classes, clock, count)
        targets[:, [not recording.reviewed_for(label) for label in classes]] = UNKNOWN
    else:
        labels = frame_labels(recording.events, classes, clock, count, recording.audio.seconds)
        targets = np.eye(len(classes), dtype=np.int8)[labels]
    targets[~reviewed_frames(recording, clock, count)] = UNKNOWN
    return targets


def frame_labels(
    events: Iterable[Event], classes: Sequence[str], clock: Clock, count: int, seconds: float
) -> np.ndarray:
    """The index of the class at each frame's centre; 0, the background, where there is none."""
    labels, index = np.zeros(count, np.intp), {label: number for number, label in enumerate(classes)}
    for onset, offset, label in events:
        first, stop = clock.centred(onset, offset)
        labels[first : count if offset >= seconds - 1e-6 else stop] = index[label]
    return labels


def _event_roll(events: Sequence[Event], classes: Sequence[str], clock: Clock, count: int) -> np.ndarray:
    roll, index = np.zeros((count, len(classes)), np.int8), {label: number for number, label in enumerate(classes)}
    previous: dict[str, tuple[int, float]] = {}
    for onset, offset, label in sorted(events):
        if label not in index:
            continue
        first, stop = clock.touched(onset, offset)
        roll[first:stop, index[label]] = 1
        earlier_first, earlier_offset = previous.get(label, (count, 0.0))
        if earlier_offset <= onset and earlier_first < first - 1 < count:
            roll[first - 1, index[label]] = 0  # so that a quick repeat can be learnt as an event of its own
        previous[label] = first, max(offset, earlier_offset)
    return roll
