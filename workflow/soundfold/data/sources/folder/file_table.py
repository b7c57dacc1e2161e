"""The list of a folder's recordings, with each one's label, group, fold and reviewed classes."""

import contextlib
import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Data
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.kinds import Kind
from soundfold.core.recordings import TEST, TRAIN
from soundfold.data.labels import FULL_WIDTH
from soundfold.data.sources.folder.contents import Folder
from soundfold.io.annotations.columns import check_labels, likely_labels
from soundfold.io.clip_tables import (
    FOLD_HEADINGS,
    GROUP_HEADINGS,
    SOURCE_HEADINGS,
    FileTable,
    column_of_recordings,
    read_file_table,
)
from soundfold.io.listing import captured, composed
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet
from soundfold.io.times import is_time

VALIDATION = "validation"
SPLITS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), TEST),
}


class Entry(NamedTuple):
    place: str
    labels: tuple[str, ...] = ()  # only tags come several to a file
    group: str = ""
    fold: str = ""
    classes: tuple[str, ...] | None = None
    is_source: bool = False  # whether its group is a source recording in a published set, whose folds may part it

    @property
    def label(self) -> str:
        """Its one label, or a blank."""
        return self.labels[0] if self.labels else ""


def takes_tags(kind: Kind, data: Data) -> bool:
    """Whether a file's label says that those classes are somewhere in it."""
    return kind.has_tags or (kind.detects_events and data.labels == "text")


def find_file_table(folder: Folder, data: Data, kind: Kind) -> FileTable | None:
    """Clips and tags may also be listed under another name, as in ESC-50's meta/esc50.csv."""
    tags = takes_tags(kind, data)
    if named := data.files or folder.table("files"):
        if found := read_file_table(sheet := Sheet(named), data, folder.holds, tags=tags):
            return found
        raise InputError(
            f"{named}: has no column of files. Name it in data.file_column (--file-column). Its headings are "
            f"{some(map(repr, sheet.likely_headings), 12)[:400]}."
        )
    tables = []
    for path in folder.label_files.values() if not kind.timed else ():
        if path.suffix.lower() in TABLE_SUFFIXES and not (data.corrections and path.is_relative_to(data.corrections)):
            with contextlib.suppress(InputError):  # `unexplained` comes back to it
                tables.append(read_file_table(Sheet(path), data, folder.holds, tags=tags))
    labelled = [each for each in tables if each and each.label_columns]
    if len(labelled) > 1:
        raise InputError(
            f"{some(str(each.table.path) for each in labelled)}: several tables give files a label. Choose one in "
            "data.files (--files)."
        )
    return labelled[0] if labelled else None


def unexplained(folder: Folder, data: Data, table: Path | None) -> list[str]:
    """A refusal for each file that speaks of the recordings, and so may hold their labels."""
    problems = []
    for name, path in folder.label_files.items():
        if path == table or (data.corrections and path.is_relative_to(data.corrections)):
            continue
        remedy = "list it in data.ignore (--ignore), and the folders will be the classes."
        try:
            sheet = Sheet(path)
            if folder.owner(name):
                problems.append(
                    f"{path}: is named after a recording, and is not read for clips. If it holds no labels, {remedy}"
                )
            elif any(map(folder.holds, re.findall(r'"([^"]{1,300}\.\w{2,4})"', sheet.text[: 2**16]))) or (
                path.suffix.lower() in TABLE_SUFFIXES
                and column_of_recordings(sheet.by_position(sheet.lines[1:] or sheet.lines), folder.holds) is not None
            ):
                read_file_table(sheet, data, folder.holds)  # for its own refusal, if it has one
                problems.append(
                    f"{path}: lists recordings, but has no column of labels that is known. Its headings are "
                    f"{some(map(repr, sheet.likely_headings), 12)[:400]}. Name that in data.label_column "
                    f"(--label-column), or for events their times in data.onset_column and data.offset_column; "
                    f"or {remedy}"
                )
        except InputError as error:
            problems.append(f"{error.problems[0]} If it holds no labels, {remedy}")
    return problems


def entries_of(found: FileTable, folder: Folder, data: Data, findings: Findings, *, tags: bool) -> dict[str, Entry]:
    """The entries of a files table, by recording. For `tags`, a file may have a row for each."""
    table, file, label, *_ = found
    group = table.chosen(data.group_column, (*GROUP_HEADINGS, *SOURCE_HEADINGS))
    fold, classes = table.chosen(data.fold_column, FOLD_HEADINGS), table.find(["classes"])
    if label is not None and not data.label_column:
        check_labels(table, label, file, group, fold, lists=tags)
    if unused := table.others(file, *found.label_columns, group, fold, classes):
        findings.notices.append(f"{table.path}: these columns are not used: {table.names(unused)}.")
    where = f", labels in {table.names(found.label_columns)}" if found.label_columns else ""
    findings.accounts.append(f"1 read as: table of files{where}")
    for what, column in (("group", group), ("fold", fold)):
        if any(cells := table.values(column)):  # half a column is more likely a slip, or merged cells, than a wish
            empty = (place for place, cell in zip(table.places, cells, strict=True) if not cell)
            findings.problems += [
                f"{place}: the {what} is empty, but other rows have one. Fill it in." for place in empty
            ]
    is_source = not data.group_column and group in table.find_all(SOURCE_HEADINGS)
    groups, folds = (_spelt_alike(table.values(column)) for column in (group, fold))
    split = as_split(map(fold_name, set(folds)))
    entries, rows = dict[str, Entry](), dict[str, list[str]]()
    columns = found.files, found.labels(), groups, folds, table.values(classes)
    for place, (_, row), typed, (labels, known), own_group, own_fold, listed in zip(
        table.places, table.rows, *columns, strict=True
    ):
        with findings.collecting():
            name, reviewed = folder.resolve(typed, place), tuple(filter(None, map(str.strip, listed.split(";"))))
            entry = Entry(place, labels, own_group, split[fold_name(own_fold)], reviewed or known, is_source)
            if (first := rows.setdefault(name, row)) is row:
                entries[name] = entry
                continue
            differing = [row[each] for each in unused if first[each] != row[each]]
            if tags and not found.by_class and entries[name][2:] == entry[2:] and not any(map(is_time, differing)):
                entries[name] = entries[name]._replace(labels=tuple(dict.fromkeys(entries[name].labels + labels)))
            elif differing or entries[name][1:] != entry[1:]:
                raise InputError(
                    f"{place}: '{name}' is also listed, differently, in {entries[name].place}. Keep one row. If the "
                    "rows are events, name their times in data.onset_column and data.offset_column."
                    + ("" if tags else " If they are tags, set kind: tags.")
                )
    return entries


def likely_label_columns(found: FileTable) -> str:
    """The headings of those that may hold labels, for a message."""
    table = found.table
    return table.names(likely_labels(table, found.file, *table.find_all([*GROUP_HEADINGS, *FOLD_HEADINGS, "classes"])))


def entries_from_layout(folder: Folder) -> dict[str, Entry]:
    """Without a table, top folders such as train, val and test are the split."""
    entries = {name: Entry(path) for name, path in folder.audio.items()}
    tops = {name: parts[0].lower() for name, parts in _telling_folders(list(entries)).items() if parts}
    split = as_split(tops.values())
    if len(tops) == len(entries) and set(split.values()) == {TRAIN, TEST}:
        return {name: entry._replace(fold=split[tops[name]]) for name, entry in entries.items()}
    return entries


def as_split(folds: Iterable[str]) -> dict[str, str]:
    """Each fold's name, as train or test if all are parts of a split. Validation trains, unless nothing else tests."""
    parts = {fold: SPLITS.get(fold.lower()) for fold in set(folds)}
    if None in parts.values() or TRAIN not in parts.values():
        return {fold: fold for fold in parts}
    tested = TEST if TEST in parts.values() else VALIDATION
    return {fold: TEST if part == tested else TRAIN for fold, part in parts.items()}


def folder_labels(names: list[str]) -> dict[str, str]:
    """A folder per class: the first folder that tells files apart, other than the parts of a split."""
    labels, folders = {}, _telling_folders(names)
    # A class may be called train too, if no other folder is called like a part of a split.
    is_split = len({SPLITS.get(part.lower()) for parts in folders.values() for part in parts} - {None}) > 1
    for name, parts in folders.items():
        telling = [part for part in parts if not (is_split and part.lower() in SPLITS)]
        shared = posixpath.basename(posixpath.dirname(name)) if not parts else ""
        labels[name] = telling[0] if telling else shared
    return labels


def group_of(name: str, entry: Entry, data: Data) -> str:
    """A recording's group: from the pattern, its folder or the table, else its own name."""
    if data.group_pattern:
        if (group := captured(data.group_pattern, name)) is None:
            raise InputError(f"{name}: does not match data.group_pattern '{data.group_pattern}'. Widen the pattern.")
        return group
    if data.group_by == "folder":
        return posixpath.dirname(name) or "."
    return entry.group or name


def _spelt_alike(cells: list[str]) -> list[str]:
    """`Site A`, `site_a` and `site a.` are one group: to split them would be a leak."""
    first: dict[str, str] = {}
    spellings = {cell: first.setdefault(_spelling(cell), cell) for cell in dict.fromkeys(cells)}
    return [spellings[cell] for cell in cells]


def _spelling(text: str) -> str:
    return " ".join(composed(text).translate(FULL_WIDTH).casefold().replace("_", " ").split()).rstrip(".,;: ") or text


@lru_cache(1024)
def fold_name(fold: str) -> str:
    """One spelling for `Test` and `test`, or for `01` and `1.0`."""
    if fold.lower() in (TRAIN, TEST):
        return fold.lower()
    number = re.fullmatch(r"(\d{1,9})([.,]0*)?", fold, re.ASCII)
    return str(int(number[1])) if number else fold


def _telling_folders(names: list[str]) -> dict[str, list[str]]:
    """Each file's folders, without those that all files share."""
    shared = posixpath.commonpath([posixpath.dirname(name) for name in names]) if names else ""
    depth = len(shared.split("/")) if shared else 0
    return {name: name.split("/")[depth:-1] for name in names}
