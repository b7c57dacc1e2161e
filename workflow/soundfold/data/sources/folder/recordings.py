"""A user's folder as a source of recordings."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Data, Task
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.kinds import Kind
from soundfold.core.recordings import TEST, Audio, Event, Recording, whole
from soundfold.core.spans import Span, union, without
from soundfold.data.labels import background_labels, tidy_labels
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.file_table import (
    Entry,
    entries_from_layout,
    entries_of,
    find_file_table,
    folder_labels,
    group_of,
    likely_label_columns,
    takes_tags,
    unexplained,
)
from soundfold.data.sources.folder.labelling import Labelling, gather
from soundfold.data.sources.folder.tags import with_tags
from soundfold.io.annotations.marks import Mark
from soundfold.io.annotations.raven import ASK_FOR_OFFSETS
from soundfold.io.clip_tables import FileTable
from soundfold.io.identity import identify

# Decoders disagree about an MP3's length by a few frames, and annotators drag past the end.
OVERRUN_SECONDS = 0.2


class Listing(NamedTuple):
    """A folder's recordings, labelled or not, as its table of files or else its layout describes them."""

    folder: Folder
    table: Path | None
    entries: dict[str, Entry]
    in_columns: bool  # whether its table has its labels in several columns
    by_folder: bool  # whether the labels are the names of folders
    boxes: dict[str, list[tuple[float, float]]]  # each label's frequency limits, once the labels are read


def own_recordings(root: Path, kind: Kind, data: Data, cache: Path | None, findings: Findings) -> list[Recording]:
    """The labelled recordings under `root`."""
    return recordings_of(listed_files(root, kind, data, findings), kind, data, cache, findings)


def listed_files(root: Path, kind: Kind, data: Data, findings: Findings, taken: Collection[str] = ()) -> Listing:
    """The folder's recordings, with what its files table or subfolders say of each. `taken` paths are left out."""
    folder = Folder(root, data.annotations, data.ignore, taken)
    if outputs := [path for path in folder.outputs if path not in (data.corrections, data.verdicts)]:
        findings.notices.append(
            f"Passed over, as they hold soundfold's own output: {some(map(str, outputs))}. To train on a label file "
            "from there, correct it and put it beside its audio."
        )
    found = find_file_table(folder, data, kind)
    table, tags = found.table.path if found else None, takes_tags(kind, data)
    entries = entries_of(found, folder, data, findings, tags=tags) if found else entries_from_layout(folder)
    if not entries and not findings.problems:
        raise InputError(f"{table or root}: no audio files here. Check data.root.")
    if table and (unlisted := [name for name in folder.audio if name not in entries]):
        findings.notices.append(
            f"{len(unlisted)} audio file(s) are not in {table.name} and left out: {some(unlisted)}."
        )
    by_folder = (not kind.timed or data.labels == "file") and not any(entry.labels for entry in entries.values())
    if by_folder:
        labels = folder_labels(list(entries))
        if not kind.timed:
            _check_folders_as_classes(folder, found, set(labels.values()), data, findings)
        flat = root.name if kind.timed and not any(labels.values()) else ""
        entries = {
            name: entries[name]._replace(labels=(own or flat,)) if own or flat else entries[name]
            for name, own in labels.items()
        }
    _account_for_others(folder, table, kind, findings)
    return Listing(folder, table, entries, bool(found and len(found.label_columns) > 1), by_folder, defaultdict(list))


def _account_for_others(folder: Folder, table: Path | None, kind: Kind, findings: Findings) -> None:
    """The audio, and the files that no reader will look at."""
    timed = [*folder.label_files.values(), *folder.tables("events"), *folder.tables("reviewed")] if kind.timed else []
    read = set(map(str, [table, *timed, *folder.verdict_tables]))
    unused = [name for name, path in folder.files.items() if name not in folder.audio and path not in read]
    findings.accounts.insert(0, f"{len(folder.audio):,} read as: audio")
    for names, reason in ((folder.ignored, "data.ignore lists them"), (unused, "they hold no labels for this task")):
        findings.accounts += [f"{len(names):,} passed over, as {reason}: {some(names, 8)}"] if names else []


def _check_folders_as_classes(
    folder: Folder, table: FileTable | None, classes: set[str], data: Data, findings: Findings
) -> None:
    """Folder names never stand in for labels that were not understood."""
    problems = unexplained(folder, data, table.table.path if table else None)
    if table:
        table.table.chosen(data.label_column)
        if len(classes) < 2 and (likely := likely_label_columns(table)):
            problems.append(
                f"{table.table.path}: name its labels in data.label_column (--label-column). Likely: {likely}."
            )
    elif events := folder.table("events"):
        problems.append(f"{events}: is not read for clips. Set kind: events, or list it in data.ignore.")
    if problems:
        raise InputError(*findings.problems, *problems)
    findings.accounts.append("The folders' names are the classes")


def recordings_of(listing: Listing, kind: Kind, data: Data, cache: Path | None, findings: Findings) -> list[Recording]:
    """The listed files with their audio identified and their labels read."""
    folder, table, entries, _, by_folder, boxes = listing
    if not kind.timed:
        # A blank cell says that a file has no tags. To lie in no folder says nothing.
        blanks = kind.has_tags and not by_folder
        labellings = {name: Labelling(weak=kind.has_tags) for name, own in entries.items() if own.labels or blanks}
        entries = with_tags(entries, data, findings) if kind.has_tags else entries
    else:
        labellings = gather(folder, data, entries if table else None, findings)
        if not table:
            entries = {name: Entry(folder.audio[name]) for name in labellings} | entries
        if takes_tags(kind, data) and (weak := _weakly_labelled(entries, labellings, data, findings)):
            entries, labellings = entries | weak, labellings | {name: Labelling(weak=True) for name in weak}
        if data.unlabelled == "negative":
            labellings = {name: Labelling() for name in entries} | labellings
    if (skipped := [name for name in entries if name not in labellings]) and labellings and not findings.problems:
        remedy = " If you have heard one to hold nothing, give it an empty label file." if kind.timed else ""
        findings.notices.append(
            f"{len(skipped)} audio file(s) have no labels and are not scored: {some(skipped)}.{remedy}"
        )

    names = sorted(entries.keys() & labellings.keys())
    audio = identify((folder.audio[name] for name in names), cache, findings, channel=data.channel)
    marks = [mark for name in names for mark in labellings[name].marks]
    check_blank_labels(marks, data, findings)
    for label, band in ((each.label, each.band) for each in marks if each.band):
        boxes[label or data.foreground].append(band)
    if data.labels != "text":
        data = _with_background_dropped({mark.label for mark in marks}, data, findings)
    recordings = []
    for name in names:
        with findings.collecting():
            if sound := audio.get(folder.audio[name]):
                recordings.append(as_recording(name, sound, entries[name], labellings[name], kind, data))
    return recordings


def _weakly_labelled(
    entries: dict[str, Entry], labellings: dict[str, Labelling], data: Data, findings: Findings
) -> dict[str, Entry]:
    """The files with a label and no times, with their tags. Where no file has times, a blank label means none."""
    timed = {name for name, own in labellings.items() if own.marks or own.reviewed or own.unsure}
    if not any(entry.labels for name, entry in entries.items() if name not in timed):
        return {}
    labels = {mark.label for own in labellings.values() for mark in own.marks}
    tagged = with_tags(entries, data, own := Findings(), labels)
    beside, known = (
        {(data.label_map.get(label) or label).casefold() for label in each}
        for each in ((tag for name in timed & tagged.keys() for tag in tagged[name].labels), labels)
    )
    if beside and known and beside.isdisjoint(known):
        findings.notices.append(
            f"The labels in the table of files are not taken for tags: files with times have {some(sorted(beside))} "
            "there, and none of these is among their events."
        )
        return {}
    findings.notices += own.notices
    findings.problems += own.problems
    return {name: tagged[name] for name in entries if name not in timed and (entries[name].labels or not timed)}


def _with_background_dropped(labels: set[str], data: Data, findings: Findings) -> Data:
    """Where any text counts as the class, `nosing` must not."""
    if dropped := [label for label in background_labels(labels, data.background) if label not in data.label_map]:
        findings.notices.append(f"Taken as background: {some(dropped)}. To count one, name it in data.label_map.")
    return data.model_copy(update={"label_map": data.label_map | dict.fromkeys(dropped)})


def as_recording(name: str, audio: Audio, entry: Entry, labelling: Labelling, kind: Kind, data: Data) -> Recording:
    """One file with what is known of it. Marks past its end are refused."""
    if late := [mark for mark in labelling.marks + labelling.reviewed if _is_late(mark, audio)]:
        sequence = f" If it spans several files: {ASK_FOR_OFFSETS}" if labelling.form.startswith("Raven") else ""
        raise InputError(*(_past_the_end(mark, name, audio) + sequence for mark in late))
    if labelling.weak or not kind.timed:
        events = [Event(0.0, audio.seconds, label) for label in entry.labels]
    else:
        kept = (
            each for each in labelling.marks if data.labels == "text" or data.label_map.get(each.label, "") is not None
        )
        events = [Event(*_clipped(mark[2:4], audio), _label(mark, entry, data)) for mark in kept]
    start, end = labelling.covers or (0.0, audio.seconds)
    if entry.classes == ():  # every class is left open
        return Recording(name, audio, group_of(name, entry, data), entry.fold, (), (), weak=labelling.weak)
    covered = (max(start, 0.0), end if end < audio.seconds - OVERRUN_SECONDS else audio.seconds)
    reviewed = union(_clipped(mark[2:4], audio) for mark in labelling.reviewed) if labelling.reviewed else (covered,)
    # What is left open for one class is so for all where they compete. No labelled event is cut.
    unsure = [Event(*_clipped(mark[2:4], audio), mark.label) for mark in labelling.unsure]
    if holes := [each[:2] for each in unsure if kind.exclusive or not each.label]:
        reviewed = without(reviewed, without(holes, (event[:2] for event in events)))
    return Recording(
        name,
        audio,
        group_of(name, entry, data),
        entry.fold,
        tuple(events),
        reviewed,
        None if kind.exclusive else labelling.classes if entry.classes is None else entry.classes,
        unsure=() if kind.exclusive else tuple(each for each in unsure if each.label),
        weak=labelling.weak,
    )


def _label(mark: Mark, entry: Entry, data: Data) -> str:
    if data.labels == "text":
        return mark.label or ("" if "" in data.label_map else data.foreground)
    if data.labels == "file" and not entry.label:
        raise InputError(
            f"{entry.place}: the file has no label. Put it in its class's folder, or label it in files.tsv."
        )
    return entry.label if data.labels == "file" else data.foreground


def checked_span(mark: Mark, name: str, audio: Audio) -> Span:
    """A mark's onset and offset within the audio. One that lies past the end is refused."""
    if _is_late(mark, audio):
        raise InputError(_past_the_end(mark, name, audio))
    return _clipped(mark[2:4], audio)


def _is_late(mark: Mark, audio: Audio) -> bool:
    return (mark.offset if math.isfinite(mark.offset) else mark.onset) > audio.seconds + OVERRUN_SECONDS


def _past_the_end(mark: Mark, name: str, audio: Audio) -> str:
    return (
        f"{mark.place}: {mark.onset:g}-{mark.offset:g} s runs past the end of {name} ({audio.seconds:.2f} s). "
        "Are the times in seconds (see data.time_unit), and is the audio whole?"
    )


def _clipped(span: Span, audio: Audio) -> Span:
    return min(span[0], audio.seconds), min(span[1], audio.seconds)


def check_blank_labels(marks: list[Mark], data: Data, findings: Findings) -> None:
    """Note a problem for each mark without a label, if others have one."""
    if data.labels == "text" and "" not in data.label_map and any(mark.label for mark in marks):
        remedy = "Label it, or say what blank means in data.label_map: {'': some_class}, or {'': null} to ignore it."
        findings.problems += [f"{mark.place}: this event has no label. {remedy}" for mark in marks if not mark.label]


OWN_TO_THE_TASK = ("files", "events", "reviewed", "annotations", "group_pattern", "group_column", "fold_column")


def alien_recordings(task: Task, root: Path, classes: Sequence[str], cache: Path | None) -> list[Recording]:
    """Labels are read as the task's are. A recording without any has no reviewed span."""
    findings = Findings()
    data = task.data.model_copy(update=dict.fromkeys(OWN_TO_THE_TASK) | {"unlabelled": "skip"})
    labelled = tidy_labels(own_recordings(root, task.kind, data, cache, findings), task.kind, data, findings)
    paths = Folder(root).audio
    for recording in labelled:
        paths.pop(recording.name, None)
    audio = identify(paths.values(), cache, findings, channel=data.channel)
    findings.raise_problems()

    spelling = {} if data.case_sensitive else {label.casefold(): label for label in classes}
    respelt = [
        each._replace(
            events=tuple(
                event._replace(label=spelling.get(event.label.casefold(), event.label)) for event in each.events
            )
        )
        for each in labelled
    ]
    unlabelled = [whole(name, audio[path], ())._replace(reviewed=()) for name, path in paths.items()]
    return [each._replace(fold=TEST) for each in (*respelt, *unlabelled)]
