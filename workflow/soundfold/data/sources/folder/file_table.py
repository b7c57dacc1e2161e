"""The list of a folder's recordings, with each one's label, group, fold and reviewed classes."""

import posixpath
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Data
from soundfold.core.errors import Findings, InputError, some, unknown
from soundfold.core.recordings import TEST, TRAIN
from soundfold.data.sources.folder.contents import Folder
from soundfold.io.event_tables import FILE_HEADINGS, LABEL_HEADINGS
from soundfold.io.listing import composed
from soundfold.io.sheets import TABLE_SUFFIXES, Sheet, Table

COLUMNS = {
    "file": FILE_HEADINGS,
    "label": LABEL_HEADINGS,
    "group": ("group", "groups", "group id", "src file", "fsid"),
    "fold": ("fold", "folds", "split"),
    "classes": ("classes",),
}


class Entry(NamedTuple):
    place: str
    label: str = ""
    group: str = ""
    fold: str = ""
    classes: tuple[str, ...] | None = None


def find_file_table(folder: Folder, data: Data, *, for_clips: bool) -> Path | None:
    """Clips may also be listed under another name, as in ESC-50's meta/esc50.csv."""
    if named := data.files or folder.table("files"):
        return named
    if not for_clips:
        return None
    tables = [path for path in folder.label_files.values() if path.suffix.lower() in TABLE_SUFFIXES]
    found = [path for path in tables if Sheet(path).has(_columns(data), ["file", "label"])]
    if len(found) > 1:
        raise InputError(f"{some(map(str, found))}: several tables give files a label. Choose one in data.files.")
    return found[0] if found else None


def read_file_table(path: Path, folder: Folder, data: Data, findings: Findings) -> dict[str, Entry]:
    """The entries of a files table, by recording."""
    table = Sheet(path).table(_columns(data), ["file"])
    if data.group_column and "group" not in table.headings:
        raise InputError(f"{path}: {unknown('column', data.group_column, table.other_headings)}")
    if table.other_headings:
        findings.notices.append(f"{path}: these columns are not used: {some(table.other_headings)}.")
    _check_filled(table, findings)
    groups: dict[str, str] = {}
    folds: dict[str, str] = {}
    entries: dict[str, Entry] = {}
    for place, cells in table.rows:
        with findings.collecting():
            name = folder.resolve(cells["file"], place)
            # `Site A` and `site a` are one group: to split them would be a leak.
            group, fold = cells.get("group", ""), cells.get("fold", "")
            group, fold = groups.setdefault(_spelling(group), group), folds.setdefault(_spelling(fold), fold)
            classes = tuple(filter(None, map(str.strip, cells.get("classes", "").split(";"))))
            entry = Entry(place, cells.get("label", ""), group, fold_name(fold), classes or None)
            if entries.setdefault(name, entry)[1:] != entry[1:]:
                raise InputError(
                    f"{place}: '{name}' is also listed, differently, in {entries[name].place}. Keep one row."
                )
    return entries


def entries_from_layout(folder: Folder) -> dict[str, Entry]:
    """Without a table, folders named train and test are folds."""
    entries = {name: Entry(path) for name, path in folder.audio.items()}
    tops = {name: parts[0].lower() for name, parts in _telling_folders(list(entries)).items() if parts}
    if len(tops) == len(entries) and set(tops.values()) == {TRAIN, TEST}:
        return {name: entry._replace(fold=tops[name]) for name, entry in entries.items()}
    return entries


def folder_labels(names: list[str]) -> dict[str, str]:
    """A folder per class: the first folder that tells files apart, other than train and test."""
    labels = {}
    for name, parts in _telling_folders(names).items():
        telling = [part for part in parts if part.lower() not in (TRAIN, TEST)]
        shared = posixpath.basename(posixpath.dirname(name)) if not parts else ""
        labels[name] = telling[0] if telling else shared
    return labels


def group_of(name: str, entry: Entry, data: Data) -> str:
    """A recording's group: from the pattern, its folder or the table, else its own name."""
    if data.group_pattern:
        match = re.search(data.group_pattern, name) or re.search(data.group_pattern, posixpath.basename(name))
        if not match:
            raise InputError(f"{name}: does not match data.group_pattern '{data.group_pattern}'. Widen the pattern.")
        return "-".join(filter(None, match.groups())) or match[0]
    if data.group_by == "folder":
        return posixpath.dirname(name) or "."
    return entry.group or name


def _columns(data: Data) -> dict[str, tuple[str, ...]]:
    chosen = {"label": data.label_column, "group": data.group_column}
    return {name: (heading,) if (heading := chosen.get(name)) else headings for name, headings in COLUMNS.items()}


def _check_filled(table: Table, findings: Findings) -> None:
    """Half a column is more likely a slip, or merged cells, than a wish."""
    for column in ("group", "fold"):
        if any(row.cells.get(column) for row in table.rows):
            empty = [row.place for row in table.rows if not row.cells[column]]
            findings.problems += [
                f"{place}: the {column} is empty, but other rows have one. Fill it in." for place in empty
            ]


@lru_cache(1024)
def _spelling(text: str) -> str:
    return " ".join(composed(text).casefold().split())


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
