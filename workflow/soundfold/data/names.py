"""Matching the file names that people type to the files that exist."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from soundfold.audio.listing import composed, list_files
from soundfold.errors import Findings, InputError, some


def tidy_name(typed: str) -> str:
    return posixpath.normpath(composed(typed).replace("\\", "/"))


class NameIndex:
    """Finds a name whatever its letter case, and with leading folders or its suffix left off or added."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for name in sorted(self.names):
            for form in (name.casefold(), posixpath.splitext(name.casefold())[0]):
                index[posixpath.basename(form)].append((f"/{form}", name))
        return index

    def matches(self, typed: str) -> list[str]:
        if typed in self.names:
            return [typed]
        name = tidy_name(typed)
        if name in self.names:
            return [name]
        path = f"/{name.casefold()}"
        candidates = self._by_last_part.get(posixpath.basename(path), [])
        within = [(form, name) for form, name in candidates if path.endswith(form)]
        longest = max((len(form) for form, _ in within), default=0)
        return [name for form, name in within if len(form) == longest] or [
            name for form, name in candidates if form.endswith(path)
        ]

    def find(self, typed: str, place: str) -> str | None:
        matches = self.matches(typed)
        if len(matches) > 1:
            raise InputError(f"{place}: '{typed}' could be {some(matches)}. Add its folder or suffix.")
        return matches[0] if matches else None


def find_score_tables(folder: Path, recordings: Iterable[str]) -> list[str]:
    """Each recording's table: its name, with or without its folders, and .tsv for its suffix."""
    tables = {name: path for name, path in list_files(folder).items() if name.lower().endswith(".tsv")}
    index, findings = NameIndex(tables), Findings()
    owners: dict[str, str] = {}
    for recording in recordings:
        with findings.collecting():
            wanted = f"{posixpath.splitext(recording)[0]}.tsv"
            if (table := index.find(wanted, str(folder))) is None:
                raise InputError(f"{folder}: has no score table {wanted}. Every held-out recording needs one.")
            if owners.setdefault(table, recording) != recording:
                raise InputError(f"{tables[table]}: fits both {owners[table]} and {recording}. Keep their folders.")
    findings.raise_problems()
    return [tables[table] for table in owners]
