"""Label files that come back from review. Within their marked spans they replace what was known."""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from soundfold.config.task import Task
from soundfold.core.answers import round_of
from soundfold.core.errors import Findings, InputError
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Event, Recording
from soundfold.core.spans import Span, length, parts_inside, union, without
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.file_table import Entry, group_of
from soundfold.data.sources.folder.labelling import without_guesses
from soundfold.data.sources.folder.recordings import OVERRUN_SECONDS, checked_span
from soundfold.data.sources.folder.verdicts import name_in_task
from soundfold.io.annotations import read_annotation
from soundfold.io.identity import identify

REVIEWED = "[reviewed]"
CONFIRMED = "[confirmed]"  # means the same, and lets a reviewer change a file in which every guess was right


def marks_a_span(label: str) -> bool:
    """Whether a label says that a span was reviewed, and so is no class."""
    return label.casefold() in (REVIEWED, CONFIRMED)


def with_corrections(
    recordings: list[Recording], entries: Mapping[str, Entry], task: Task, cache: Path | None, findings: Findings
) -> list[Recording]:
    """`entries` describes the files under data.root, labelled or not. Later rounds overrule earlier ones.

    Time that was not reviewed before becomes a hand-picked recording for each round.
    """
    before = {recording.audio.path: recording for recording in recordings}
    by_path, rounds = dict(before), defaultdict[str, dict[int, tuple[Span, ...]]](dict)
    for labels, name, path in _owners(task, findings):
        with findings.collecting():
            if path not in by_path and (
                audio := identify([path], cache, findings, channel=task.data.channel).get(path)
            ):
                entry = entries.get(name) or Entry(path, group=_group_of_neighbours(name, entries))
                by_path[path] = Recording(name, audio, group_of(name, entry, task.data), entry.fold, (), ())
            if path in by_path:
                by_path[path] = _corrected(by_path[path], labels, task, findings)
                rounds[path][round_of(labels.as_posix())] = by_path[path].reviewed
    parts = (_parted(before.get(path), own, rounds[path], task.kind) for path, own in by_path.items())
    return sorted(itertools.chain(*parts), key=lambda recording: recording.name)


def _parted(
    before: Recording | None, after: Recording, rounds: Mapping[int, Sequence[Span]], kind: Kind
) -> Iterator[Recording]:
    """`rounds` has all that was reviewed by the end of each."""

    def within(spans: Sequence[Span]) -> Recording:
        events = (event for event in after.events if any(parts_inside(*event[:2], spans)))
        return after._replace(events=tuple(events), reviewed=tuple(spans))

    if not rounds or not kind.timed:
        yield after if before else after._replace(round=max(rounds, default=1))
        return
    known = before.reviewed if before and not before.weak else ()
    if before:
        yield before if before.weak else within(known)
    for number, reviewed in rounds.items():
        if new := without(reviewed, known):
            yield within(new)._replace(round=number)
        known = tuple(reviewed)


def _group_of_neighbours(name: str, entries: Mapping[str, Entry]) -> str:
    """The group of the listed files in the same folder, if they all have one."""
    folder = posixpath.dirname(name)
    groups = {entry.group for other, entry in entries.items() if posixpath.dirname(other) == folder}
    return groups.pop() if len(groups) == 1 else ""


def _owners(task: Task, findings: Findings) -> Iterator[tuple[Path, str, str]]:
    """Each label file, with its audio's name and path. That is sought where `soundfold review` sought it first."""
    roots = dict.fromkeys(filter(None, [task.predict.root if task.predict else None, task.data.root]))
    folders = [Folder(root, task.data.corrections) for root in roots]
    remedy = f"If you have listened and all were right, rename a {REVIEWED} span in each to {CONFIRMED}."
    label_files = without_guesses(folders[0].label_files, remedy, findings)
    for label_name, labels in sorted(label_files.items(), key=lambda item: round_of(item[1].as_posix())):
        with findings.collecting():
            folder, name = next(
                ((folder, name) for folder in folders if (name := folder.owner(label_name))), (None, "")
            )
            if folder is None:
                raise InputError(f"{labels}: there is no audio file of this name under data.root or predict.root.")
            path = Path(folder.audio[name])
            yield labels, name_in_task(task, path), str(path)


def _relabelled(recording: Recording, spans: Sequence[Span], labels: set[str], kind: Kind, path: Path) -> Recording:
    """A clip's label or a file's tags, heard in `spans`. Those that it had stay, unless all of it was heard again."""
    whole = (0.0, recording.audio.seconds)
    if length(spans) > whole[1] - OVERRUN_SECONDS:
        spans = [whole]
    elif length(without(recording.reviewed, spans)) > OVERRUN_SECONDS:
        labels, spans = labels | {event.label for event in recording.events}, [*spans, *recording.reviewed]
    if kind.exclusive and len(labels) != 1:
        raise InputError(
            f"{path}: a clip needs exactly one label beside {REVIEWED}, the same in all its windows. Delete the "
            "spans of the others, or use kind: tags."
        )
    events = tuple(Event(*whole, label) for label in sorted(labels))
    return recording._replace(events=events, reviewed=union(spans), weak=kind.has_tags)


def _corrected(recording: Recording, path: Path, task: Task, findings: Findings) -> Recording:
    marks = read_annotation(path).marks
    if blank := [mark.place for mark in marks if not mark.label]:
        raise InputError(*(f"{place}: this event has no label. Label it, or delete it." for place in blank))
    given = [Event(*checked_span(mark, recording.name, recording.audio), mark.label) for mark in marks]
    spans = union(event[:2] for event in given if marks_a_span(event.label))
    if not spans:
        raise InputError(f"{path}: has no span labelled {REVIEWED}, so it is unknown what was listened to. Add one.")
    events = [event for event in given if not marks_a_span(event.label)]
    inside = [event for event in events if any(parts_inside(*event[:2], spans))]
    if len(inside) < len(events):
        findings.notices.append(
            f"{path}: {len(events) - len(inside)} event(s) lie outside every {REVIEWED} span, and are not used."
        )
    if not task.kind.timed:
        return _relabelled(recording, spans, {event.label for event in inside}, task.kind, path)
    if recording.weak:
        recording = recording._replace(events=(), reviewed=(), weak=False)
    # An event that the reviewer stretched past its span's end was heard whole.
    spans = union([*spans, *(event[:2] for event in inside)])
    elsewhere = without([(0.0, recording.audio.seconds)], spans)
    kept = [
        Event(*part, label)
        for onset, offset, label in recording.events
        for part in parts_inside(onset, offset, elsewhere)
    ]
    return recording._replace(events=tuple(sorted(kept + inside)), reviewed=union([*recording.reviewed, *spans]))
