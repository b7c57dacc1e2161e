"""Gathering, for each recording in a folder, what its tables and annotation files say; and accounting for each."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from soundfold.config.task import Data, Reading
from soundfold.core.digests import file_digest
from soundfold.core.errors import Findings, InputError, NotInFile
from soundfold.core.ownership import known_guesses
from soundfold.core.spans import Span
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.pairing import without_audio_suffix
from soundfold.io.annotations import is_textgrid, read_annotation
from soundfold.io.annotations.columns import NO_LABELS
from soundfold.io.annotations.marks import Annotation, Mark, Unrecognised
from soundfold.io.annotations.raven import ASK_FOR_OFFSETS
from soundfold.io.listing import tidy_name

TO_IGNORE = "If it holds no labels, list it in data.ignore (--ignore)."
IN_THE_TABLE = "the table of events counts instead. To read them, set data.annotations."
TRANSCRIPTS = "their recordings have a TextGrid, beside which they are taken for transcripts."
MOST_REASONS = 6
NO_TIMES = ("list of files", "empty file")


@dataclass
class Labelling:
    """What is known of one recording."""

    source: Path | None = None
    form: str = ""
    marks: list[Mark] = field(default_factory=list)
    unsure: list[Mark] = field(default_factory=list)
    reviewed: list[Mark] = field(default_factory=list)  # none means the whole file
    covers: Span | None = None
    classes: tuple[str, ...] | None = None
    weak: bool = False  # whether it has the tags of its entry in place of marks


def gather(folder: Folder, data: Data, listed: Collection[str] | None, findings: Findings) -> dict[str, Labelling]:
    """The recordings that were reviewed. `listed` are those in the file table, if there is one."""
    gathering = Gathering(folder, data, listed, findings)
    events = data.events or (None if data.annotations else folder.table("events"))
    counts = bool(events)
    if events:
        with findings.collecting():
            counts = gathering.add_table(events)
    gathering.add_label_files(beside_a_table=counts)
    found = gathering.found | {name: Labelling() for name in listed or () if counts and name not in gathering.found}
    if reviewed := data.reviewed or folder.table("reviewed"):
        with findings.collecting():
            if not (spans := _read_spans(reviewed, data)).marks or not spans.files:
                raise InputError(f"{reviewed}: has no rows of file, onset and offset. If all was reviewed, remove it.")
            for name, own in gathering.by_recording(spans, "", None).items():
                found.setdefault(name, Labelling()).reviewed += own.marks
            gathering.forms["table of reviewed spans"] += 1
    gathering.account()
    return found


def without_guesses(label_files: dict[str, Path], remedy: str, findings: Findings) -> dict[str, Path]:
    """Without the files that are, byte for byte, what one of this project's models wrote."""
    if not (known := known_guesses()):
        return label_files
    guesses = {name for name, path in label_files.items() if os.access(path, os.R_OK) and file_digest(path) in known}
    findings.pass_over(guesses, f"they hold the model's guesses, unchanged. {remedy}")
    return {name: path for name, path in label_files.items() if name not in guesses}


class Gathering:
    """Takes in one file after another. Each is read as something, refused, or passed over for a reason."""

    def __init__(self, folder: Folder, data: Data, listed: Collection[str] | None, findings: Findings) -> None:
        self.folder, self.data, self.listed, self.findings = folder, data, listed, findings
        self.found: dict[str, Labelling] = {}
        self.forms = Counter[str]()
        self.passed_over: dict[str, list[str]] = defaultdict(list)  # by the reason

    def add_table(self, path: Path) -> bool:
        """The table of events, and whether it counts. To name it in the settings is to ask for it, whoever wrote it."""
        annotation = read_annotation(path, self.data)
        if any(not mark.file for mark in annotation.marks):
            raise InputError(
                f"{path}: does not say which file each row is about. Name that column in data.file_column."
            )
        if counts := bool(self.data.events) or self._is_trusted(annotation, path.name):
            self._add(annotation, path, self.by_recording(annotation, "", None))
        return counts

    def add_label_files(self, *, beside_a_table: bool) -> None:
        """Those of the folder. Beside a table of events, only such as are named after a recording that it lacks."""
        data, owned = self.data, defaultdict[str | None, list[str]](list)
        files = {
            name: path
            for name, path in self.folder.label_files.items()
            if path not in (data.files, data.events, data.reviewed)
            and not (data.corrections and path.is_relative_to(data.corrections))
        }
        if data.events:
            self.passed_over["data.events names the only table to read."] += files
            return
        if not data.trust_detections:
            files = without_guesses(files, "A file counts once you have changed it.", self.findings)
        for name in files:
            with self.findings.collecting():
                owned[self.folder.owner(name)].append(name)
        in_the_table = set(self.found)
        for owner, names in owned.items():
            grids = list(filter(is_textgrid, names)) if owner else []
            for name in names:
                if beside_a_table and (owner is None or owner in in_the_table):
                    self.passed_over[IN_THE_TABLE].append(name)
                elif owner and self.listed is not None and owner not in self.listed:
                    self.passed_over["the table of files leaves their recordings out."].append(name)
                elif grids and name not in grids and name.lower().endswith((".txt", ".lab")):
                    self.passed_over[TRANSCRIPTS].append(name)
                else:
                    with self.findings.collecting():
                        self.add_label_file(name, owner, needed=bool(owner) and not grids and not beside_a_table)

    def add_label_file(self, name: str, owner: str | None, *, needed: bool) -> None:
        """One that is not `needed` may turn out to hold no labels."""
        path = self.folder.label_files[name]
        try:
            annotation = read_annotation(path, self.data)
        except Unrecognised as error:
            # Recorders and archives leave files of metadata beside the audio.
            if needed and path.suffix.lower() not in (".json", ".xml"):
                raise InputError(f"{error} {TO_IGNORE}") from None
            reason = str(error).removeprefix(f"{path}: ")
            is_told = reason in self.passed_over or len(self.passed_over) < MOST_REASONS
            self.passed_over[reason if is_told else "they are of no known format."].append(name)
            return
        except InputError as error:
            if not owner:
                error.problems[-1] += f" {TO_IGNORE}"
            raise
        alone = None if annotation.files else owner or self.folder.lacking(name)
        if annotation.form in NO_TIMES and not alone and not (annotation.files and self.folder.lacking(name)):
            self.passed_over["they hold no times."].append(name)
        elif self._is_trusted(annotation, name):
            if not annotation.files and not alone:
                if annotation.marks:
                    raise InputError(
                        f"{path}: there is no audio file of this name, at this site. Add the audio, rename this file, "
                        "or list it in data.ignore (--ignore)."
                    )
                self.passed_over["they are empty, and named after no recording."].append(name)
                return
            self._add(annotation, path, self.by_recording(annotation, name, alone or owner))

    def by_recording(self, annotation: Annotation, name: str, owner: str | None) -> dict[str, Labelling]:
        """What the label file `name`, which is named after `owner`, says of each recording."""
        names = {"": owner} if owner and not annotation.files else self._recordings(annotation, name, owner)
        found = {
            each: Labelling(form=annotation.form, covers=annotation.covers, classes=annotation.classes)
            for each in names.values()
        }
        least = self.data.min_confidence
        for mark in annotation.marks:
            if mark.file in names and (least is None or mark.confidence is None or mark.confidence >= least):
                found[names[mark.file]].marks.append(mark)
        for mark in (each for each in annotation.unsure if each.file in names):
            found[names[mark.file]].unsure.append(mark)
        return found

    def account(self) -> None:
        """Tell the findings what became of each file."""
        self.findings.accounts += [f"{count:,} read as: {form}" for form, count in self.forms.items()]
        for reason, names in self.passed_over.items():
            self.findings.pass_over(names, reason)

    def _recordings(self, annotation: Annotation, name: str, owner: str | None) -> dict[str, str]:
        if len(annotation.files) == 1:
            ((typed, place),) = annotation.files.items()
            home = owner or self.folder.lacking(name)
            if home and name and _stem(typed) == _stem(home):
                return {typed: home}
            # A table about one recording belongs to the file that it is named after, if that was renamed since.
            if owner and self.folder.find(typed, place, name) in (None, owner):
                return {typed: owner}
            if owner and annotation.sequence_times:
                raise InputError(f"{place}: is about {typed}, but its times may count from {owner}. {ASK_FOR_OFFSETS}")
        names, spellings = {}, dict[str, str]()
        for typed, place in annotation.files.items():
            with self.findings.collecting():
                names[typed] = self.folder.resolve(typed, place, name)
                other = spellings.setdefault(names[typed], typed)
                if other != typed and not _may_be_one(typed, other):
                    raise InputError(
                        f"{place}: '{typed}' and '{other}' would both be {names[typed]}. Keep site folders."
                    )
        return names

    def _is_trusted(self, annotation: Annotation, name: str) -> bool:
        if annotation.detected and not self.data.trust_detections:
            reason = "a detector wrote them. If you have checked them, set data.trust_detections (--trust-detections)."
            self.passed_over[reason].append(name)
            return False
        return True

    def _add(self, annotation: Annotation, path: Path, labellings: dict[str, Labelling]) -> None:
        self.forms[annotation.form] += 1
        for name, own in labellings.items():
            own.source = path
            if (earlier := self.found.setdefault(name, own)) is own or _events(earlier.marks) == _events(own.marks):
                continue
            if not self.data.merge_label_files:
                self.findings.problems.append(
                    f"{earlier.source} and {path}: both label {name}, and they differ. List one in data.ignore "
                    "(--ignore); or if each holds a part, set data.merge_label_files (--merge-label-files)."
                )
            earlier.marks += own.marks
            earlier.unsure += own.unsure
            earlier.classes = earlier.classes and own.classes and (*earlier.classes, *own.classes)


def _read_spans(path: Path, data: Data) -> Annotation:
    """The columns that the settings name are those of the events, and need not be this table's."""
    try:
        return read_annotation(path, data.model_copy(update={"label_column": NO_LABELS}))
    except NotInFile:
        return read_annotation(path, Reading(label_column=NO_LABELS, time_unit=data.time_unit))


def _stem(name: str) -> str:
    return without_audio_suffix(posixpath.basename(tidy_name(name))).casefold()


def _may_be_one(*typed: str) -> bool:
    shorter, longer = sorted((f"/{without_audio_suffix(tidy_name(each)).casefold()}" for each in typed), key=len)
    return longer.endswith(shorter)


def _events(marks: Sequence[Mark]) -> set[tuple[float, float, str]]:
    return {(round(mark.onset, 3), round(mark.offset, 3), mark.label) for mark in marks}
