"""Setting training data aside for early stopping and tuning."""

import math
from collections import Counter, defaultdict

from soundfold.data.catalogue import Recording, Span
from soundfold.data.spans import intersection, length, time_at_share, union, without
from soundfold.digests import digest

GAP_SECONDS = 1.0
NO_EVENTS = ""


def split_validation(recordings: list[Recording], share: float, seed: int) -> tuple[list[Recording], list[Recording]]:
    """Training and validation data: whole groups, but time blocks for a class whose last group that would take."""
    if not share:
        return recordings, []
    labels: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        labels[recording.group].update(_labels(recording))
    groups_with = defaultdict(list)
    for group in sorted(labels, key=lambda group: digest(seed, group)):
        for label in labels[group] or [NO_EVENTS]:
            groups_with[label].append(group)

    held_out: set[str] = set()
    taken: Counter[str] = Counter()
    for label, groups in sorted(groups_with.items(), key=lambda item: (len(item[1]), item[0])):
        for group in groups:
            if taken[label] >= math.ceil(share * len(groups) - 1e-9):
                break
            own = labels[group] or {NO_EVENTS}
            if group not in held_out and all(taken[other] + 1 < len(groups_with[other]) for other in own):
                held_out.add(group)
                taken.update(own)

    lacking = {label for label in groups_with if not taken[label]}
    training, validation = [], [recording for recording in recordings if recording.group in held_out]
    for recording in recordings:
        if recording.group not in held_out:
            blocks, gap = _blocks(recording, lacking & _labels(recording), share)
            holes = [(start - gap, stop + gap) for start, stop in blocks]
            training.append(recording._replace(reviewed=without(recording.reviewed, holes)) if blocks else recording)
            validation += [recording._replace(reviewed=intersection(blocks, recording.reviewed))] if blocks else []
    return training, validation


def _labels(recording: Recording) -> set[str]:
    return {event.label for event in recording.events if recording.reviewed_for(event.label)}


def _blocks(recording: Recording, labels: set[str], share: float) -> tuple[tuple[Span, ...], float]:
    """Blocks that hold the last part of each label's active time, unless they cost a class half of its own."""
    if not labels:
        return (), 0
    active = {
        label: intersection([event[:2] for event in recording.events if event.label == label], recording.reviewed)
        for label in _labels(recording)
    }
    blocks: tuple[Span, ...] = ()
    gap = min(GAP_SECONDS, *(length(active[label]) * share for label in labels))
    for label in sorted(label for label in labels if active[label]):
        more = union([*blocks, (time_at_share(active[label], 1 - share) - gap, active[label][-1][1] + gap)])
        holes = [(start - gap, stop + gap) for start, stop in more]
        if all(length(without(spans, holes)) >= min(0.5, 1 - 3.5 * share) * length(spans) for spans in active.values()):
            blocks = more
    return blocks, gap
