"""Folds where the data gives none: seeded, stratified, by whole groups, and remembered."""

import json
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Folds
from soundfold.core.digests import digest
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.files import read_json, write_text
from soundfold.core.kinds import Kind
from soundfold.core.recordings import TRAIN, Recording
from soundfold.core.spans import intersection, length, time_at_share
from soundfold.data.sources.folder.file_table import fold_name
from soundfold.io.annotations.columns import FILE_HEADINGS
from soundfold.io.clip_tables import FOLD_HEADINGS, GROUP_HEADINGS
from soundfold.io.listing import NameIndex
from soundfold.io.sheets import Sheet

USUAL_COUNT = 5
FEWEST_GROUPS = 3  # with fewer, a model would train on a single recording

Tag = tuple[str, bool]  # a label, and whether it is weak: every fold should have files with times too


class FoldMemory(NamedTuple):
    """Where each group's generated fold is remembered."""

    folder: Path
    writes: bool


def assign_folds(
    recordings: list[Recording],
    kind: Kind,
    settings: Folds,
    sound: Mapping[str, str],
    memory: FoldMemory | None,
    findings: Findings,
    *,
    whole_groups: bool = False,
) -> list[Recording]:
    """`sound` gives files with equal samples one name. With `whole_groups`, even two are not cut into time blocks."""
    recordings = _with_duplicates_joined(recordings, sound)
    groups = sorted({recording.group for recording in recordings})
    divisible = kind.timed and not any(each.weak for each in recordings)  # a tag holds for no part of its file
    if len(groups) < (2 if whole_groups else FEWEST_GROUPS) and divisible and not settings.leave_one_group_out:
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
        numbers = _remembered_split(recordings, count, settings, memory, findings)
    return [recording._replace(fold=str(numbers[recording.group])) for recording in recordings]


def with_folds_from(path: Path, recordings: list[Recording], findings: Findings) -> list[Recording]:
    """With the folds and groups in a table such as results/<task>/folds.tsv. Those that it lacks get no fold."""
    index, rows = NameIndex(recording.name for recording in recordings), dict[str, tuple[str, str]]()
    if not (header := (sheet := Sheet(path)).header(FILE_HEADINGS, FOLD_HEADINGS)):
        raise InputError(f"{path}: needs the columns file and fold, and has {some(sheet.likely_headings, 8)[:200]}.")
    table = sheet.table(header)
    columns = (table.values(table.find(headings)) for headings in (FILE_HEADINGS, FOLD_HEADINGS, GROUP_HEADINGS))
    for place, file, fold, group in zip(table.places, *columns, strict=True):
        with findings.collecting():
            name, row = index.find(file, place), (fold_name(fold), group)
            if name and rows.setdefault(name, row) != row:
                raise InputError(f"{place}: '{name}' is listed twice. Time blocks need no folds.file: they never vary.")
    if not any(fold for fold, _ in rows.values()):
        raise InputError(f"{path}: gives a fold to none of this task's files. Is it the right task's folds.tsv?")
    if unlisted := [recording.name for recording in recordings if recording.name not in rows]:
        findings.notices.append(
            f"{len(unlisted)} file(s) are not in {path.name}, and join their group or only train: {some(unlisted)}."
        )
    listed = (rows.get(recording.name, ("", "")) for recording in recordings)
    return [
        each._replace(fold=fold, group=group or each.group)
        for each, (fold, group) in zip(recordings, listed, strict=True)
    ]


def with_newcomers_placed(recordings: list[Recording], sound: Mapping[str, str]) -> list[Recording]:
    """Among given folds, a recording without one joins its twin, its group or its folder, or else only trains."""
    if all(each.fold for each in recordings):
        return recordings
    placed = [each for each in recordings if each.fold]
    by_sound = {sound[each.audio.digest]: each.fold for each in placed}
    by_group, by_folder = {each.group: each.fold for each in placed}, defaultdict(set)
    for each in placed:
        by_folder[posixpath.dirname(each.name)].add(each.fold)

    def fold_of(each: Recording) -> str:
        neighbours = by_folder[posixpath.dirname(each.name)]
        known = each.fold or by_sound.get(sound[each.audio.digest]) or by_group.get(each.group)
        return known or (min(neighbours) if len(neighbours) == 1 else TRAIN)

    return [each._replace(fold=fold_of(each)) for each in recordings]


def _remembered_split(
    recordings: list[Recording], count: int, settings: Folds, memory: FoldMemory | None, findings: Findings
) -> dict[str, int]:
    file = memory and memory.folder / f"{digest(settings.count, settings.seed)}.json"
    known = read_json(file, {}) if file else {}
    tagged = any(each.weak for each in recordings)
    split = partial(_split_by_tags, _tag_counts(recordings)) if tagged else partial(_split, _strata(recordings))
    numbers = split(count, settings.seed, {group: fold for group, fold in known.items() if fold <= count})
    fresh = split(count, settings.seed, {}) if known else numbers
    if len(set(numbers.values())) < 2:  # so much has been removed that the old folds are of no use
        numbers = fresh
    if moved := sum(numbers[group] != fold for group, fold in fresh.items()):
        findings.notices.append(
            f"The folds are remembered from an earlier run. Made afresh, {moved:,} of {len(fresh):,} groups would be "
            "in another fold, and the scores would differ. To start afresh: soundfold reset-folds. To give a "
            "colleague these folds: send folds.tsv, to be named in folds.file."
        )
    if file and memory and memory.writes:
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


def _tag_counts(recordings: list[Recording]) -> dict[str, dict[Tag, int]]:
    """How many files of each group have each tag. Having none counts as one."""
    counts: dict[str, dict[Tag, int]] = defaultdict(dict)
    for each in recordings:
        for tag in {(event.label, each.weak) for event in each.events} or {("", each.weak)}:
            counts[each.group][tag] = counts[each.group].get(tag, 0) + 1
    return counts


def _split_by_tags(tags: dict[str, dict[Tag, int]], count: int, seed: int, known: dict[str, int]) -> dict[str, int]:
    """Groups with the rarest tags go first, each to the fold that has least of its rarest tag, and then of all its."""
    totals, sizes = Counter[Tag](), [0] * count
    for own in tags.values():
        for tag, files in own.items():
            totals[tag] += files
    shares = {tag: [0.0] * count for tag in totals}
    rarest = {group: min((totals[tag], tag) for tag in own) for group, own in tags.items()}
    numbers = {}
    for group in sorted(tags, key=lambda group: (group not in known, rarest[group], digest(seed, group))):
        if not (number := known.get(group)):
            crowding = map(sum, zip(*(shares[tag] for tag in tags[group]), strict=True))
            number = min(zip(shares[rarest[group][1]], crowding, sizes, range(1, count + 1), strict=True))[-1]
        numbers[group] = number
        sizes[number - 1] += 1
        for tag, files in tags[group].items():
            shares[tag][number - 1] += files / totals[tag]
    return numbers


def _with_duplicates_joined(recordings: list[Recording], sound: Mapping[str, str]) -> list[Recording]:
    """Groups that share a file's samples become one."""
    joined: dict[str, str] = {}

    def root(group: str) -> str:
        while group in joined:
            group = joined[group]
        return group

    first: dict[str, str] = {}
    for recording in recordings:
        earlier = first.setdefault(sound[recording.audio.digest], recording.group)
        one, other = sorted((root(earlier), root(recording.group)))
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
