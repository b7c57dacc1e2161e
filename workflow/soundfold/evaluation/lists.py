"""Scoring any system's output against references. Both are read, paired and tidied as training data is."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from soundfold.config.task import Data, Reading, Scoring
from soundfold.core.errors import Findings, InputError, NotInFile, some
from soundfold.core.kinds import CLIPS, EVENTS
from soundfold.core.layout import DETECTIONS, SUMMARY
from soundfold.core.machine import gc_paused
from soundfold.core.progress import log
from soundfold.core.recordings import Audio, Recording, reviewed_events
from soundfold.data.labels import tidy_labels, without_overlaps
from soundfold.data.sources.folder.contents import Lists
from soundfold.data.sources.folder.file_table import Entry
from soundfold.data.sources.folder.guessing import has_timed_labels
from soundfold.data.sources.folder.labelling import Gathering, Labelling, gather
from soundfold.data.sources.folder.recordings import as_recording, check_blank_labels, listed_files
from soundfold.io.annotations import read_annotation
from soundfold.io.annotations.marks import Mark, Unrecognised
from soundfold.io.clip_tables import read_file_table
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet
from soundfold.io.tables import read_own_table
from soundfold.metrics.measures import Measure, clip_measure, event_measures

Described = Literal["both", "reference", "estimate"]
Labellings = dict[str, Labelling]
UNHEARD = Audio("", "", math.inf, 0)
AS_LISTED = Data(merge_overlaps=False)  # as in sed_eval
CLIP = "clip"  # the form of a labelling without times


@gc_paused()
def score_lists(
    reference: Path, estimate: Path, scoring: Scoring, data: Data = AS_LISTED, *, described: Described = "both"
) -> tuple[list[Measure], list[str]]:
    """The measures and their classes. The columns, tier and unit in `data` are those of the `described` side."""
    findings = Findings()
    truth, found = _read_both(reference, estimate, data, described, findings)
    kind = CLIPS if _are_clips(truth) else EVENTS
    if kind.timed:
        truth |= _strays(truth, found, findings, false_alarms=not reference.is_dir() or data.unlabelled == "negative")
    both = []
    for fold, side in (("", truth), ("estimate", {name: found[name] for name in truth if name in found})):
        check_blank_labels([mark for own in side.values() for mark in own.marks], data, findings)
        both += [as_recording(name, UNHEARD, Entry("", fold=fold), own, EVENTS, data) for name, own in side.items()]
    both = tidy_labels(both, kind, data, findings)
    findings.raise_problems()
    references, estimates = (
        [each for each in both if not each.fold],
        {each.name: each.events for each in both if each.fold},
    )
    _note_overlaps(references, findings)
    sides = [
        [reviewed_events(each.events, each) for each in references],
        [reviewed_events(estimates.get(each.name, ()), each) for each in references],
    ]
    true_classes, found_classes = ({event.label for events in side for event in events} for side in sides)
    if kind.timed and (others := sorted(found_classes - true_classes)):
        findings.notices.append(f"No reference events, so left out of class means: {some(others)}. See --label-map.")
    for notice in dict.fromkeys(findings.notices):
        log.info(notice)
    classes = sorted(true_classes | found_classes)
    if kind.timed:
        return event_measures(sides[0], sides[1], classes, scoring), classes
    guesses = [events[0].label if events else None for events in sides[1]]
    return [clip_measure([each.label for each in references], guesses, classes)], classes


def _read_both(
    reference: Path, estimate: Path, data: Data, described: Described, findings: Findings
) -> tuple[Labellings, Labellings]:
    """The sides seldom come from one tool, so a column or tier that only one of them has is meant for that one."""
    unfitting: list[NotInFile | None] = []

    def read(
        side: Described, folder: Lists, reader: Callable[[Lists, Data], Labellings], **changes: object
    ) -> Labellings:
        own = data.model_copy(update=changes)
        try:
            if described in ("both", side) and not _is_ours(folder.root):
                return reader(folder, own)
            unfitting.append(None)
        except NotInFile as error:
            unfitting.append(error)
        if len(unfitting) == 2 and any(unfitting):
            raise next(filter(None, unfitting))
        return reader(folder, own.model_copy(update=dict(Reading(channel=data.channel))))

    def events(folder: Lists, own: Data) -> Labellings:
        return _events(folder, own, findings)

    def references(folder: Lists, own: Data) -> Labellings:
        return (_holds_clips(folder, own) and _clips(folder, own)) or events(folder, own)

    if not (truth := read("reference", Lists(reference, ignore=data.ignore), references, min_confidence=None)):
        raise InputError(" ".join([f"{reference}: holds no labels.", *findings.unread]))
    reader = _clips if _are_clips(truth) else events
    found = read("estimate", Lists(estimate, truth, data.ignore), reader, trust_detections=True)
    if data.min_confidence is not None and any(mark.confidence is None for own in found.values() for mark in own.marks):
        raise InputError(f"{estimate}: not every detection has a confidence, so --min-confidence cannot apply.")
    marks = [mark for side in (truth, found) for own in side.values() for mark in own.marks[:1]]
    if (
        len(truth) == len(found) == 1
        and reference.is_file()
        and estimate.is_file()
        and not all(each.file for each in marks)
    ):
        return truth, dict(zip(truth, found.values(), strict=True))
    if found.keys().isdisjoint(truth) and (
        reader is _clips or estimate.is_dir() or any(each.marks for each in found.values())
    ):
        others = f"{estimate}: is about other files ({some(found) or 'none'}) than {reference} ({some(truth)})."
        raise InputError(" ".join([others, *findings.unread]))
    return truth, found


def _is_ours(path: Path) -> bool:
    return (path / DETECTIONS).is_file() and (path / SUMMARY).is_file()


def _events(folder: Lists, data: Data, findings: Findings) -> Labellings:
    own, path = Findings(), folder.root
    if path.is_dir() and not _is_ours(path):
        found = gather(folder, data, None, own)
    else:
        gathering = Gathering(folder, data, None, own)
        name, file = ("", path / DETECTIONS) if path.is_dir() else (path.name, path)
        annotation = read_annotation(file, data)
        alone = None if annotation.files or not name else folder.owner(name) or folder.lacking(name)
        found = gathering.by_recording(annotation, name, alone)
    for typed, _, count, problem, *_ in read_own_table(path / SUMMARY) if _is_ours(path) else ():
        if (name := folder.find(typed, str(path / SUMMARY)) or "") and count:
            found.setdefault(name, Labelling())
        own.notices += [f"predict had a problem: {problem}"] if name and problem else []
    if own.problems:
        raise (NotInFile if own.not_in_file else InputError)(*own.problems)
    findings.notices += own.notices
    findings.unread += own.unread
    return found


def _are_clips(side: Labellings) -> bool:
    return all(each.form == CLIP for each in side.values())


def _holds_clips(folder: Lists, data: Data) -> bool:
    if folder.root.is_dir():
        return bool(folder.audio) and not has_timed_labels(folder, data)
    try:
        annotation = read_annotation(folder.root, data)
    except Unrecognised:
        return True
    return annotation.form == "list of files"


def _clips(folder: Lists, data: Data) -> Labellings:
    """One label for each file: from a folder of recordings, a table, or what `predict` wrote."""
    path, findings, rows = folder.root / DETECTIONS if _is_ours(folder.root) else folder.root, Findings(), []
    if path.is_dir():
        rows = [
            (each.place, name, each.label) for name, each in listed_files(path, CLIPS, data, findings).entries.items()
        ]
    elif path.suffix.lower() in TABLE_SUFFIXES and (table := read_file_table(Sheet(path), data)):
        table.table.chosen(data.label_column)
        rows = list(zip(table.table.places, table.files, table.table.values(table.label), strict=True))
    found: Labellings = {}
    for place, typed, label in (row for row in rows if row[2]):
        mark = Mark(place, typed, 0, 1, label)
        if found.setdefault(folder.resolve(typed, place), Labelling(form=CLIP, marks=[mark])).marks[0].label != label:
            findings.problems.append(
                f"{place}: gives {typed} a second label. Keep one. If the rows are events, see --onset-column."
            )
    findings.raise_problems()
    return found


def _strays(truth: Labellings, found: Labellings, findings: Findings, *, false_alarms: bool) -> Labellings:
    """Empty references for what only the estimate has. A list may omit such files; to a folder they are unheard."""
    strays = [name for name, own in found.items() if name not in truth and own.marks]
    if strays and false_alarms:
        findings.notices.append(f"Not in the reference, so their detections count as false alarms: {some(strays)}.")
    elif strays:
        findings.notices.append(
            f"{len(strays):,} recording(s) have no reference, and are not scored: {some(strays)}. If they hold no "
            "events, add --unlabelled negative."
        )
    if missing := [name for name, own in truth.items() if name not in found and own.marks]:
        findings.notices.append(f"Not in the estimate, so their events count as missed: {some(missing)}.")
    return {name: Labelling() for name in strays if false_alarms}


def _note_overlaps(references: list[Recording], findings: Findings) -> None:
    if overlapping := [each.name for each in references if len(without_overlaps(each.events)) < len(each.events)]:
        findings.notices.append(
            f"Events of one class overlap in the reference ({some(overlapping)}). They are scored apart, as in "
            "sed_eval. Training merges them, and so does --merge-overlaps."
        )
