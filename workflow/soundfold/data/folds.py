"""Folds where the data gives none: seeded, stratified, by whole groups, and remembered."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.task import Folds
from soundfold.data.catalogue import TRAIN, Recording
from soundfold.data.spans import intersection, length, time_at_share
from soundfold.digests import digest
from soundfold.errors import Findings, InputError
from soundfold.files import write_text

USUAL_COUNT = 5
FEWEST_GROUPS = 3  # with fewer, a model would train on a single recording


def assign_folds(
    recordings: list[Recording], kind: Kind, settings: Folds, memory: Path | None, findings: Findings
) -> list[Recording]:
    recordings = _with_duplicates_joined(recordings)
    groups = sorted({recording.group for recording in recordings})
    if len(groups) < FEWEST_GROUPS and kind != "clips" and not settings.leave_one_group_out:
        count = settings.count or USUAL_COUNT
        findings.notices.append(
            f"Only {len(groups)} group(s), so each recording is cut into {count} time blocks as folds. "
            "The scores hold for these recordings; on new ones they may be lower."
        )
        return [block for recording in recordings for block in _time_blocks(recording, count, settings.gap_seconds)]
    if len(groups) < 2:
        raise InputError("All recordings are in one group, so none can be held out. Add recordings or regroup them.")
    if settings.leave_one_group_out:
        numbers = {group: number for number, group in enumerate(groups, 1)}
    else:
        count = settings.count or min(USUAL_COUNT, len(groups))
        if count > len(groups):
            raise InputError(
                f"folds.count is {count}, but there are only {len(groups)} groups. Set it to {len(groups)} or fewer."
            )
        numbers = _remembered_split(recordings, count, settings, memory)
    return [recording._replace(fold=str(numbers[recording.group])) for recording in recordings]


def with_newcomers_placed(recordings: list[Recording]) -> list[Recording]:
    """Among given folds, a recording that review brought in joins its twin or its group, or else only trains."""
    folds = {key: each.fold for each in recordings if each.fold for key in (each.audio.digest, each.group)}
    return [
        each if each.fold else each._replace(fold=folds.get(each.audio.digest) or folds.get(each.group, TRAIN))
        for each in recordings
    ]


def _remembered_split(recordings: list[Recording], count: int, settings: Folds, memory: Path | None) -> dict[str, int]:
    file = memory and memory / f"{digest(settings.count, settings.seed)}.json"
    known = json.loads(file.read_bytes()) if file and file.exists() else {}
    strata = _strata(recordings)
    numbers = _split(strata, count, settings.seed, {group: fold for group, fold in known.items() if fold <= count})
    if len(set(numbers.values())) < 2:  # so much has been removed that the old folds are of no use
        numbers = _split(strata, count, settings.seed, {})
    if file:
        write_text(file, json.dumps(known | numbers, sort_keys=True))
    return numbers


def _strata(recordings: list[Recording]) -> dict[tuple[str, ...], list[str]]:
    """Groups by their rarest class, and those without events by what they were reviewed for."""
    labels: dict[str, set[str]] = defaultdict(set)
    reviewed_for = {}
    for recording in recordings:
        labels[recording.group].update(event.label for event in recording.events)
        reviewed_for[recording.group] = recording.classes or ()
    spread = Counter(label for own in labels.values() for label in own)
    strata = defaultdict(list)
    for group, own in labels.items():
        rarest = min(own, key=lambda label: (spread[label], label), default=None)
        strata[(rarest,) if rarest else ("", *reviewed_for[group])].append(group)
    return dict(sorted(strata.items()))


def _split(strata: dict[tuple[str, ...], list[str]], count: int, seed: int, known: dict[str, int]) -> dict[str, int]:
    """Each group takes the first fold with room, in an order of its own; so a new group moves few others."""
    folds = range(1, count + 1)
    numbers = {group: known[group] for groups in strata.values() for group in groups if group in known}
    totals = Counter(numbers.values())
    for groups in strata.values():
        new = sorted((group for group in groups if group not in numbers), key=lambda group: digest(seed, group))
        own = Counter(numbers[group] for group in groups if group in numbers)
        room: Counter[int] = Counter()
        for _ in new:
            emptiest = min(folds, key=lambda fold: (own[fold], totals[fold]))
            for counter in (room, own, totals):
                counter[emptiest] += 1
        for group in new:
            numbers[group] = min(+room, key=lambda fold: digest(seed, group, fold))
            room[numbers[group]] -= 1
    return numbers


def _with_duplicates_joined(recordings: list[Recording]) -> list[Recording]:
    """Groups that share a file's bytes become one."""
    joined: dict[str, str] = {}

    def root(group: str) -> str:
        while group in joined:
            group = joined[group]
        return group

    first: dict[str, str] = {}
    for recording in recordings:
        one, other = sorted((root(first.setdefault(recording.audio.digest, recording.group)), root(recording.group)))
        if one != other:
            joined[other] = one
    return [each._replace(group=root(each.group)) if each.group in joined else each for each in recordings]


def _time_blocks(recording: Recording, count: int, gap: float) -> list[Recording]:
    """Equal parts of the reviewed time. The gaps between them are neither trained on nor scored."""
    half_gap = min(gap, length(recording.reviewed) / count / 4) / 2
    cuts = [time_at_share(recording.reviewed, index / count) for index in range(1, count)]
    starts = [0.0, *(cut + half_gap for cut in cuts)]
    stops = [*(cut - half_gap for cut in cuts), recording.audio.seconds]
    return [
        recording._replace(
            group=f"{recording.group} (block {number})",
            fold=str(number),
            events=tuple(event for event in recording.events if event.offset >= block[0] and event.onset <= block[1]),
            reviewed=intersection(recording.reviewed, [block]),
            block=block,
        )
        for number, block in enumerate(zip(starts, stops, strict=True), 1)
    ]
