"""Gathering, for each recording in a folder, what its tables and annotation files say."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from soundfold.config.task import Data
from soundfold.core.digests import file_digest
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.ownership import known_guesses
from soundfold.core.spans import Span
from soundfold.data.sources.folder.contents import Folder
from soundfold.io.annotations import is_textgrid, read_annotation
from soundfold.io.event_tables import COLUMNS, NO_LABELS
from soundfold.io.marks import Annotation, Mark
from soundfold.io.sheets import Sheet


@dataclass
class Labelling:
    marks: list[Mark] = field(default_factory=list)
    reviewed: list[Mark] = field(default_factory=list)  # none means the whole file
    covers: Span | None = None


def gather(folder: Folder, data: Data, listed: Collection[str] | None, findings: Findings) -> dict[str, Labelling]:
    """The recordings that were reviewed. `listed` are those in the file table, if there is one."""
    found: dict[str, Labelling] = defaultdict(Labelling)
    if events := data.events or (not data.annotations and folder.table("events")):
        found.update({name: Labelling() for name in listed or ()})
        with findings.collecting():
            _add(found, _read_list(events, data.label_column), None, folder, findings)
    else:
        _add_label_files(found, folder, data, listed, findings)
    if reviewed := data.reviewed or folder.table("reviewed"):
        with findings.collecting():
            spans = _read_list(reviewed, NO_LABELS)
            if not spans.marks:
                raise InputError(f"{reviewed}: has no rows of file, onset and offset. If all was reviewed, remove it.")
            names = _resolved(spans, folder, findings)
            for mark in spans.marks:
                if mark.file in names:
                    found[names[mark.file]].reviewed.append(mark)
    return dict(found)


def without_guesses(label_files: dict[str, Path], remedy: str, findings: Findings) -> dict[str, Path]:
    """Without the files that are, byte for byte, what one of this project's models wrote."""
    if not (known := known_guesses()):
        return label_files
    guesses = {name for name, path in label_files.items() if os.access(path, os.R_OK) and file_digest(path) in known}
    if guesses:
        findings.notices.append(
            f"{len(guesses)} label file(s) are passed over, as they hold the model's guesses, unchanged: "
            f"{some(sorted(guesses))}. {remedy}"
        )
    return {name: path for name, path in label_files.items() if name not in guesses}


def _read_list(path: Path, label_column: str | None) -> Annotation:
    annotation = read_annotation(path, label_column=label_column)
    if any(not mark.file for mark in annotation.marks):
        raise InputError(f"{path}: does not say which file each row is about. Add a column 'file'.")
    return annotation


def _add_label_files(
    found: dict[str, Labelling], folder: Folder, data: Data, listed: Collection[str] | None, findings: Findings
) -> None:
    owned: dict[str | None, list[Path]] = defaultdict(list)
    label_files = {
        name: path
        for name, path in folder.label_files.items()
        if path not in (data.files, data.reviewed) and not (data.corrections and path.is_relative_to(data.corrections))
    }
    remedy = "A file counts once you have changed it."
    for name, path in without_guesses(label_files, remedy, findings).items():
        with findings.collecting():
            owned[folder.owner(name)].append(path)
    passed_over = []
    for owner, paths in owned.items():
        if owner and listed is not None and owner not in listed:
            continue
        # Beside a TextGrid, a .txt or .lab is as a rule the transcript that it was aligned from.
        chosen = list(filter(is_textgrid, paths)) if owner and any(map(is_textgrid, paths)) else paths
        passed_over += [path.name for path in paths if path not in chosen]
        for path in chosen:
            with findings.collecting():
                if annotation := _read_label_file(path, data, has_owner=bool(owner)):
                    _add(found, annotation, owner, folder, findings)
    if passed_over:
        findings.notices.append(f"Not read, as their recordings have a TextGrid: {some(passed_over)}.")


def _read_label_file(path: Path, data: Data, *, has_owner: bool) -> Annotation | None:
    """A file that is named after no recording counts only if it holds events."""
    try:
        annotation = read_annotation(path, tier=data.tier, label_column=data.label_column)
    except InputError:
        if has_owner or is_textgrid(path) or Sheet(path).has(COLUMNS, ("onset", "offset")):
            raise
        return None
    if has_owner or (annotation.marks and annotation.files):
        return annotation
    if annotation.marks:
        raise InputError(f"{path}: there is no audio file of this name. Add the audio, or rename or remove this file.")
    return None


def _add(
    found: dict[str, Labelling], annotation: Annotation, owner: str | None, folder: Folder, findings: Findings
) -> None:
    # A table about one recording belongs to the file that it is named after, even if that was renamed since.
    if owner and len(annotation.files) <= 1:
        found[owner].marks += annotation.marks
        found[owner].covers = annotation.covers
        return
    names = _resolved(annotation, folder, findings)
    for name in names.values():
        found.setdefault(name, Labelling())
    for mark in annotation.marks:
        if mark.file in names:
            found[names[mark.file]].marks.append(mark)


def _resolved(annotation: Annotation, folder: Folder, findings: Findings) -> dict[str, str]:
    names = {}
    for typed, place in annotation.files.items():
        with findings.collecting():
            names[typed] = folder.resolve(typed, place)
    return names
