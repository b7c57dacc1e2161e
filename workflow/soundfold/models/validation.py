"""Setting training data aside for early stopping and tuning."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from soundfold.core.digests import digest
from soundfold.core.recordings import EXAMPLE, Recording, foremost, reviewed_events
from soundfold.core.spans import Span, equal_parts, length, union, without

GAP_SECONDS = 1.0
SHORT_BLOCK_SECONDS = 2.0  # shorter ones would leave only fragments on both sides
ALL_TIME = ""  # counted like a class that is always on
MOST_OVERSHOOT = 1.5  # times the share, of all the time
MOST_OF_A_CLASS = 1 / 3
POINT_SECONDS = 0.01
SLACK = 1e-9


class Unit(NamedTuple):
    """What is set aside as a whole: a group, a recording or a block of one."""

    name: str
    spans: dict[int, tuple[Span, ...]]  # by the recording's index
    seconds: dict[str, float]  # of each class, and of ALL_TIME


def split_validation(recordings: list[Recording], share: float, seed: int) -> tuple[list[Recording], list[Recording]]:
    """Training and validation data. Validation gets about `share` of the time, and of each class.

    It takes whole groups where they are small enough, else whole recordings, else blocks of time.
    Hand-picked stretches always train, unless there are no others; examples do even then.
    """
    pool = [each for each in foremost(recordings) if each.round != EXAMPLE]
    if not share or not pool:
        return recordings, []
    training, validation = _split(pool, share, seed)
    pooled = set(map(id, pool))
    return [*training, *(each for each in recordings if id(each) not in pooled)], validation


def _split(recordings: list[Recording], share: float, seed: int) -> tuple[list[Recording], list[Recording]]:
    files = [_unit(each.audio.digest, index, each) for index, each in enumerate(recordings)]
    # Each fold draws its own. Else all would set the same few files aside, and share their luck.
    draw = digest(seed, sorted({unit.name for unit in files}))
    totals = _joined("", files).seconds
    limits = {label: max(MOST_OF_A_CLASS, MOST_OVERSHOOT * share) * total for label, total in totals.items()}
    limits[ALL_TIME] = min(MOST_OVERSHOOT * share, (1 + share) / 2) * totals[ALL_TIME]
    budget, classes = share * totals[ALL_TIME], max(1, len(totals) - 1)
    block_seconds = max(budget / (classes + 3), min(budget / classes, SHORT_BLOCK_SECONDS))
    held: dict[int, tuple[Span, ...]] = {}
    taken: dict[str, float] = defaultdict(float)

    def take(units: list[Unit], wanted: list[str]) -> None:
        holding = defaultdict(list)
        for unit in sorted(units, key=lambda unit: digest(draw, unit.name)):
            for label in unit.seconds:
                holding[label].append(unit)
        used = set()
        for label in sorted(wanted, key=lambda label: (label == ALL_TIME, len(holding[label]), label)):
            for unit in holding[label]:
                if taken[label] >= share * totals[label] - SLACK:
                    break
                fits = all(taken[other] + own <= limits[other] + SLACK for other, own in unit.seconds.items())
                if fits and id(unit) not in used:
                    used.add(id(unit))
                    _add(taken, unit.seconds)
                    held.update({index: union([*held.get(index, ()), *own]) for index, own in unit.spans.items()})

    def lacking() -> list[str]:
        return [label for label, total in totals.items() if taken[label] < share * total / 2]

    def free() -> list[int]:
        return [index for index in range(len(recordings)) if index not in held]

    groups = defaultdict(list)
    for recording, unit in zip(recordings, files, strict=True):
        groups[recording.group].append(unit)
    take([_joined(group, units) for group, units in groups.items()], lacking())
    if lacking():
        take([files[index] for index in free()], lacking())
    if lacking():
        divisible = [index for index in free() if _is_divisible(recordings[index])]
        take([block for index in divisible for block in _blocks(index, recordings[index], block_seconds)], lacking())

    gap, training = min(GAP_SECONDS, block_seconds / 10), []
    for index, recording in enumerate(recordings):
        holes = [(start - gap, stop + gap) for start, stop in held.get(index, ())]
        if left := without(recording.reviewed, holes) if holes else recording.reviewed:
            training.append(recording._replace(reviewed=left))
    return training, [recordings[index]._replace(reviewed=spans) for index, spans in sorted(held.items())]


def _is_divisible(recording: Recording) -> bool:
    """A tag or a verdict holds for the whole."""
    return not recording.weak or not (recording.events or recording.round)


def _unit(name: str, index: int, recording: Recording) -> Unit:
    seconds = defaultdict(float, {ALL_TIME: length(recording.reviewed)})
    for onset, offset, label in reviewed_events(recording.events, recording):
        # Tags count apart, or their long files would stand in for all the events with times.
        seconds[f"{label}\ntag" if recording.weak else label] += max(offset - onset, POINT_SECONDS)
    return Unit(name, {index: recording.reviewed}, seconds)


def _joined(name: str, units: list[Unit]) -> Unit:
    whole = Unit(name, {}, defaultdict(float))
    for unit in units:
        whole.spans.update(unit.spans)
        _add(whole.seconds, unit.seconds)
    return whole


def _add(totals: dict[str, float], seconds: dict[str, float]) -> None:
    for label, own in seconds.items():
        totals[label] += own


def _blocks(index: int, recording: Recording, seconds: float) -> Iterator[Unit]:
    count = math.ceil(length(recording.reviewed) / seconds)
    for number, part in enumerate(equal_parts(recording.reviewed, count)):
        yield _unit(f"{recording.audio.digest} {number}", index, recording._replace(reviewed=part))
