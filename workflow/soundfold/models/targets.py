"""From events to a label for each frame, and which frames may be trained on or scored."""

from collections.abc import Iterable, Sequence

import numpy as np

from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Event, Recording
from soundfold.metrics.counts import Counts
from soundfold.metrics.labels import confusion_matrix, count_labels, cross_entropy

UNKNOWN = -1
LIKELY_OFF = -2  # in audio that nobody has labelled
SOMEWHERE = -3  # in a file with this tag: the class is on in some of these frames


def frame_targets(recording: Recording, classes: Sequence[str], kind: Kind, clock: Clock, count: int) -> np.ndarray:
    """[frames, classes] of 1, 0, SOMEWHERE or UNKNOWN."""
    if not kind.exclusive:
        targets = _event_roll(recording.timed_events, classes, clock, count)
        if recording.weak:
            targets[:, [classes.index(tag.label) for tag in recording.events if tag.label in classes]] = SOMEWHERE
        targets[:, [not recording.reviewed_for(label) for label in classes]] = UNKNOWN
        for onset, offset, label in (each for each in recording.unsure if each.label in classes):
            targets[slice(*clock.touched(onset, offset)), classes.index(label)] = UNKNOWN
    else:
        labels = frame_labels(recording.events, classes, clock, count, recording.audio.seconds)
        targets = np.eye(len(classes), dtype=np.int8)[labels]
    targets[~reviewed_frames(recording, clock, count)] = UNKNOWN
    return targets


def claimed(targets: np.ndarray) -> np.ndarray:
    """Where a class is on, or a tag says that it may be."""
    return (targets == 1) | (targets == SOMEWHERE)


def frame_labels(
    events: Iterable[Event], classes: Sequence[str], clock: Clock, count: int, seconds: float
) -> np.ndarray:
    """The index of the class at each frame's centre; 0, the background, where there is none."""
    labels, index = np.zeros(count, np.intp), {label: number for number, label in enumerate(classes)}
    for onset, offset, label in events:
        first, stop = clock.centred(onset, offset)
        labels[first : count if offset >= seconds - 1e-6 else stop] = index[label]
    return labels


def count_frames(
    recording: Recording, estimate: Iterable[Event], probabilities: np.ndarray, classes: Sequence[str], clock: Clock
) -> tuple[Counts, np.ndarray]:
    """Compare exclusive labels on the reviewed frames. Gives the counts, and the confusion matrix."""
    count, seconds = len(probabilities), recording.audio.seconds
    scored = np.flatnonzero(reviewed_frames(recording, clock, count))
    truth, predicted = (
        frame_labels(events, classes, clock, count, seconds)[scored] for events in (recording.events, estimate)
    )
    known = truth < probabilities.shape[1]  # alien data can hold classes that the model lacks
    loss = cross_entropy(np.where(known, probabilities[scored, np.where(known, truth, 0)], 0))
    return count_labels(truth, predicted, len(classes), loss=loss), confusion_matrix(truth, predicted, len(classes))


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


DRAWN_SHARE = 0.1


def reviewed_rows(frames: np.ndarray, recording: Recording, clock: Clock) -> np.ndarray:
    """The frames that were reviewed, by which a file's label or tags are judged. If none was, all."""
    mask = reviewed_frames(recording, clock, len(frames))
    return frames[mask] if mask.any() else frames


def reviewed_frames(recording: Recording, clock: Clock, count: int) -> np.ndarray:
    """Which of `count` frames have a known truth."""
    mask = np.zeros(count, bool)
    for start, stop in recording.reviewed:
        first, end = clock.centred(start, stop)
        if first == end and recording.audio.start is not None:  # a verdict on less than a hop
            first, end = clock.touched(*[(start + stop) / 2] * 2)
        mask[first : count if stop >= recording.audio.seconds else end] = True
    if recording.sample != "all":
        drawn = np.random.default_rng(int(recording.audio.digest, 16)).random(count) < DRAWN_SHARE
        mask &= drawn if recording.sample == "drawn" else ~drawn
    return mask
