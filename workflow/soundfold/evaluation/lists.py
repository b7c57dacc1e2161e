"""Scoring any system's output against references. Both are read, paired and tidied as training data is."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from soundfold.config.task import Data, Reading, Scoring
from soundfold.core.errors import Findings, InputError, NotInFile, some
from soundfold.core.kinds import CLIPS, EVENTS, KINDS, TAGS, Kind
from soundfold.core.layout import DETECTIONS, SUMMARY
from soundfold.core.machine import gc_paused
from soundfold.core.progress import log
from soundfold.core.recordings import Audio, Recording, reviewed_events
from soundfold.data.labels import tidy_labels, without_overlaps
from soundfold.data.sources.folder.contents import Lists
from soundfold.data.sources.folder.file_table import Entry, entries_of
from soundfold.data.sources.folder.guessing import has_timed_labels
from soundfold.data.sources.folder.labelling import Gathering, Labelling, gather
from soundfold.data.sources.folder.recordings import as_recording, check_blank_labels, listed_files
from soundfold.data.sources.folder.tags import are_tags, with_tags
from soundfold.io.annotations import read_annotation
from soundfold.io.annotations.marks import Mark, Unrecognised
from soundfold.io.clip_tables import read_file_table
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet
from soundfold.io.tables import read_own_table
from soundfold.metrics.measures import PRESENCE, Measure, clip_measure, event_measures, tag_measure

Described = Literal["both", "reference", "estimate"]
Labellings = dict[str, Labelling]
UNHEARD = Audio("", "", math.inf, 0)
AS_LISTED = Data(merge_overlaps=False)  # as in sed_eval


@gc_paused()
def score_lists(
    reference: Path, estimate: Path, scoring: Scoring, data: Data = AS_LISTED, *, described: Described = "both"
) -> tuple[list[Measure], list[str]]:
    """The measures and their classes. The columns, tier and unit in `data` are those of the `described` side."""
    findings = Findings()
    truth, found = _read_both(reference, estimate, data, described, findings)
    kind = next((KINDS[own.form] for own in truth.values() if own.form in KINDS), EVENTS)
    if kind.timed:
        truth |= _strays(truth, found, findings, false_alarms=not reference.is_dir() or data.unlabelled == "negative")
    both = []
    for fold, side in (("", truth), ("estimate", {name: found[name] for name in truth if name in found})):
        check_blank_labels([mark for own in side.values() for mark in own.marks], data, findings)
        both += [as_recording(name, UNHEARD, Entry("", fold=fold), own, EVENTS, data) for name, own in side.items()]
    if kind.has_tags:
        both = [each._replace(weak=True) for each in both]
    if not kind.exclusive:
        _note_unanswered(truth, found, findings)
    both = tidy_labels(both, kind, data, findings)
    findings.raise_problems()
    references, estimates = (
        [each for each in both if not each.fold],
        {each.name: each.events for each in both if each.fold},
    )
    _note_overlaps(references if kind.timed else [], findings)
    sides = [
        [reviewed_events(each.events, each) for each in references],
        [reviewed_events(estimates.get(each.name, ()), each) for each in references],
    ]
    true_classes, found_classes = ({event.label for events in side for event in events} for side in sides)
    if not kind.exclusive and (others := sorted(found_classes - true_classes)):
        findings.notices.append(f"No reference events, so left out of class means: {some(others)}. See --label-map.")
    for notice in dict.fromkeys(findings.notices):
        log.info(notice)
    classes = sorted(true_classes | found_classes)
    if not kind.exclusive:
        of_times = event_measures(sides[0], sides[1], classes, scoring) if kind.timed else []
        return [*of_times, tag_measure(sides[0], sides[1], classes, scoring, PRESENCE if kind.timed else "")], classes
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
        return (_holds_clips(folder, own) and _untimed(folder, own, findings)) or events(folder, own)

    def estimates(folder: Lists, own: Data) -> Labellings:
        if form == CLIPS.name and _is_ours(folder.root):
            return {name: _longest_heard(each) for name, each in events(folder, own).items() if each.marks}
        if form == CLIPS.name or (form == TAGS.name and not _is_ours(folder.root) and _holds_clips(folder, own)):
            return _untimed(folder, own, findings, KINDS[form])
        return events(folder, own)

    if not (truth := read("reference", Lists(reference, ignore=data.ignore), references, min_confidence=None)):
        raise InputError(" ".join([f"{reference}: holds no labels.", *findings.unread]))
    form = next(iter(truth.values())).form
    found = read("estimate", Lists(estimate, truth, data.ignore), estimates, trust_detections=True)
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
        form in KINDS or estimate.is_dir() or any(each.marks for each in found.values())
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


def _holds_clips(folder: Lists, data: Data) -> bool:
    if folder.root.is_dir():
        return bool(folder.audio) and not has_timed_labels(folder, data)
    try:
        annotation = read_annotation(folder.root, data)
    except Unrecognised:
        return True
    return annotation.form == "list of files"


def _untimed(folder: Lists, data: Data, findings: Findings, kind: Kind | None = None) -> Labellings:
    """Each file's label or tags, from a folder of recordings or a table. Their form is the name of their kind."""
    path, own, entries, in_columns = folder.root, Findings(), dict[str, Entry](), False
    if path.is_dir():
        _, _, listed, in_columns, by_folder, _ = listed_files(path, TAGS, data, own)
        entries = {
            folder.resolve(name, each.place): each for name, each in listed.items() if each.labels or not by_folder
        }
    elif path.suffix.lower() in TABLE_SUFFIXES and (table := read_file_table(Sheet(path), data, tags=True)):
        table.table.chosen(data.label_column)
        entries = entries_of(table, folder, data, own, tags=True) if table.label_columns else {}
        in_columns = len(table.label_columns) > 1
    kind = kind or (TAGS if in_columns or are_tags(entries.values(), data) else CLIPS)
    if kind.has_tags:
        entries = with_tags(entries, data, findings)
    own.problems += [
        f"{each.place}: gives {name} a second label, and the reference has one for each file. Keep one."
        for name, each in entries.items()
        if kind.exclusive and len(each.labels) > 1
    ]
    own.raise_problems()
    return {
        name: Labelling(
            form=kind.name, marks=[Mark(each.place, name, 0, 1, label) for label in each.labels], classes=each.classes
        )
        for name, each in entries.items()
        if each.labels or kind.has_tags
    }


def _longest_heard(windows: Labelling) -> Labelling:
    """A long clip has a label for each window, and is scored by the one that holds for most of it."""
    seconds = Counter[str]()
    for mark in windows.marks:
        seconds.update({mark.label: (mark.offset - mark.onset) * (mark.confidence or 1)})
    return Labelling(marks=[max(windows.marks, key=lambda mark: seconds[mark.label])])


def _note_unanswered(truth: Labellings, found: Labellings, findings: Findings) -> None:
    if missing := [name for name, own in truth.items() if name not in found and own.marks]:
        findings.notices.append(f"Not in the estimate, so their events count as missed: {some(missing)}.")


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
    return {name: Labelling() for name in strays if false_alarms}


def _note_overlaps(references: list[Recording], findings: Findings) -> None:
    if overlapping := [each.name for each in references if len(without_overlaps(each.events)) < len(each.events)]:
        findings.notices.append(
            f"Events of one class overlap in the reference ({some(overlapping)}). They are scored apart, as in "
            "sed_eval. Training merges them, and so does --merge-overlaps."
        )
