"""A user's folder: which audio, tables and annotation files it holds, and what belongs together."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from soundfold.core.errors import InputError, some
from soundfold.core.layout import OUTPUT_TABLES
from soundfold.io.annotations import ANNOTATION_SUFFIXES
from soundfold.io.listing import NameIndex, is_audio, list_files, tidy_name
from soundfold.io.sheets import TABLE_SUFFIXES

TABLES = ("files", "events", "reviewed")
PROSE = re.compile(r"(readme|licen[cs]e|credits)\.\w+", re.IGNORECASE)
LABEL_WORD = re.compile(r"[ _-](labels?|annotations?|selections?|events)$", re.IGNORECASE)


class Folder:
    def __init__(self, root: Path, annotations: Path | None = None) -> None:
        self.root, self.outputs = root, list[Path]()
        self.files = list_files(root, passed_over=self.outputs)
        self.audio = {name: path for name, path in self.files.items() if is_audio(name)}
        self.index = NameIndex(self.audio)
        # Somebody who names a folder of label files means all of it, wherever its parts came from.
        label_files = list_files(annotations, with_outputs=True) if annotations else self.files
        self.label_files = {
            name: Path(path)
            for name, path in label_files.items()
            if name.lower().endswith(ANNOTATION_SUFFIXES)
            and posixpath.splitext(name)[0].lower() not in TABLES
            and posixpath.basename(name) not in OUTPUT_TABLES  # no ground truth, even beside the audio
            and not PROSE.fullmatch(posixpath.basename(name))
        }

    def table(self, stem: str) -> Path | None:
        """`files`, `events` or `reviewed`, with any suffix that a table can have."""
        names = {stem + suffix for suffix in TABLE_SUFFIXES}
        found = [path for name, path in self.files.items() if name.lower() in names]
        if len(found) > 1:
            raise InputError(f"{some(found)}: two tables of {stem}. Remove one, or choose it in data.{stem}.")
        return Path(found[0]) if found else None

    def resolve(self, typed: str, place: str) -> str:
        """The name of the audio file that a table means. It may lie outside the folder."""
        if typed in self.audio:
            return typed
        name = tidy_name(typed)
        path = os.path.join(self.root, name)
        if os.path.isfile(path) and (relative := tidy_name(os.path.relpath(path, self.root))):
            self.audio.setdefault(relative, os.path.abspath(path))
            return relative
        if found := self.index.find(typed, place):
            return found
        raise InputError(f"{place}: no audio file '{typed}' in {self.root}. Correct the name, or remove the row.")

    def owner(self, label_file: str) -> str | None:
        """The recording that an annotation file is named after: beside it if possible, else anywhere."""
        folders = label_file.split("/")[:-1]
        for stem in _stems(posixpath.basename(label_file)):
            for depth in range(len(folders) + 1):
                if matches := self.index.matches("/".join([*folders[depth:], stem])):
                    if len(matches) > 1:
                        path = self.label_files[label_file]
                        raise InputError(
                            f"{path}: could belong to {some(matches)}. Put it beside its audio file alone."
                        )
                    return matches[0]
        return None


def _stems(name: str) -> Iterator[str]:
    """`a_labels.Table.1.txt` may belong to `a_labels.Table.1`, `a_labels.Table`, `a_labels` or `a`."""
    stem = name.rpartition(".")[0]
    while stem:
        yield stem
        shorter, _, dropped = stem.rpartition(".")
        if dropped.isdigit() and not shorter.lower().endswith(".table"):
            return  # `take.2.txt` is about another take
        stem = shorter or (LABEL_WORD.sub("", stem) if LABEL_WORD.search(stem) else "")
