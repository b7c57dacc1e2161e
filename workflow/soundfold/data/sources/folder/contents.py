"""A user's folder: which audio, tables and annotation files it holds."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from soundfold.core.errors import InputError, some
from soundfold.core.layout import OUTPUT_TABLES
from soundfold.data.sources.folder.pairing import Pairing, recording_name, without_audio_suffix
from soundfold.io.annotations import ANNOTATION_SUFFIXES
from soundfold.io.listing import audio_among, is_audio, list_files, tidy_name
from soundfold.io.sheets import TABLE_SUFFIXES
from soundfold.io.verdicts import is_verdict_table

TABLES = ("files", "events", "reviewed")
PROSE = re.compile(r"(readme|licen[cs]e|credits)\.\w+", re.IGNORECASE)


class Folder:
    """Each of its dicts goes by a file's name within it."""

    def __init__(
        self, root: Path, annotations: Path | None = None, ignore: Sequence[str] = (), taken: Collection[str] = ()
    ) -> None:
        """The paths in `taken` are read as something else."""
        self.root, self.outputs = root, list[Path]()
        listed = {name: path for name, path in self._listed().items() if path not in taken}
        self.ignored = [name for name in listed if _matches(name, ignore)] if ignore else []
        self.files = {name: listed[name] for name in sorted(listed.keys() - self.ignored)} if self.ignored else listed
        self.audio = audio_among(self.files)
        # Somebody who names a folder of label files means all of it, wherever its parts came from.
        label_files = list_files(annotations, with_outputs=True) if annotations else self.files
        self.label_files = {
            name: Path(path)
            for name, path in label_files.items()
            if name.lower().endswith(ANNOTATION_SUFFIXES)
            and posixpath.splitext(name)[0].lower() not in TABLES
            and posixpath.basename(name) not in OUTPUT_TABLES  # no ground truth, even beside the audio
            and not PROSE.fullmatch(posixpath.basename(name))
            and not _matches(name, ignore)
        }
        self.pairing = Pairing(self.audio, self.label_files)
        verdicts = [name for name in self.label_files if is_verdict_table(name) and not self.owner(name)]
        self.verdict_tables = [self.label_files.pop(name) for name in verdicts]

    def tables(self, stem: str) -> list[str]:
        """The paths of `files`, `events` or `reviewed`, with any suffix that a table can have."""
        names = {stem + suffix for suffix in TABLE_SUFFIXES}
        return [path for name, path in self.files.items() if name.lower() in names]

    def table(self, stem: str) -> Path | None:
        """The one of those `tables`, if there is any."""
        if len(found := self.tables(stem)) > 1:
            raise InputError(f"{some(found)}: two tables of {stem}. Remove one, or choose it in data.{stem}.")
        return Path(found[0]) if found else None

    def find(self, typed: str, place: str, label_file: str = "") -> str | None:
        """The name of the audio file that a row of `label_file` means. It may lie outside the folder."""
        if typed in self.audio and "/" not in label_file:
            return typed
        if found := self.pairing.named(typed, label_file, place) if "/" in label_file else None:
            return found
        path = os.path.join(self.root, tidy_name(typed))
        if ("/" not in label_file or "/" in tidy_name(typed)) and os.path.isfile(path):
            self.audio.setdefault(relative := tidy_name(os.path.relpath(path, self.root)), os.path.abspath(path))
            return relative
        return self.pairing.named(typed, label_file, place)

    def holds(self, typed: str) -> bool:
        """Whether a cell could name one of the recordings."""
        return bool(self.pairing.index.namesakes(posixpath.basename(tidy_name(typed))))

    def resolve(self, typed: str, place: str, label_file: str = "") -> str:
        """As `find`, but a name that means no file is refused."""
        if found := self.find(typed, place, label_file):
            return found
        raise InputError(f"{place}: no audio file '{typed}' in {self.root}. Correct the name, or remove the row.")

    def owner(self, label_file: str) -> str | None:
        """The recording that an annotation file is named after."""
        return self.pairing.owner(label_file)

    def lacking(self, label_file: str) -> str | None:
        """The recording of a label file that is named after none here."""
        return None

    def _listed(self) -> dict[str, str]:
        return list_files(self.root, passed_over=self.outputs)


class Lists(Folder):
    """A label file, or a folder of them, whose audio need not be at hand. Each name that they give is a recording."""

    def __init__(self, path: Path, known: Collection[str] = (), ignore: Sequence[str] = ()) -> None:
        """Names are paired with those `known`, if there are any, and else with the audio here."""
        super().__init__(path, ignore=ignore)
        self.known, self._by_stem = set(known or self.audio), dict[str, str]()
        if not path.is_dir():
            self.label_files = {path.name: path}
        self.pairing = Pairing(self.known, self.label_files)

    def find(self, typed: str, place: str, label_file: str = "") -> str | None:
        if typed in self.known and "/" not in label_file:
            return typed
        bare = without_audio_suffix(typed)
        return self.pairing.named(typed, label_file, place) or self._suffixless(
            self.pairing.named(bare, label_file, place)
        )

    def resolve(self, typed: str, place: str, label_file: str = "") -> str:
        name = tidy_name(typed)
        folder = "" if "/" in name else posixpath.dirname(recording_name(label_file))
        return self.find(typed, place, label_file) or self._spelt_once(posixpath.join(folder, name))

    def lacking(self, label_file: str) -> str | None:
        return self._spelt_once(recording_name(label_file))

    def _spelt_once(self, name: str) -> str:
        """`a` and `a.wav` are one recording, and `a.flac` may be another."""
        first = self._by_stem.setdefault(stem := without_audio_suffix(name), name)
        return first if stem in (first, name) else name

    def _suffixless(self, name: str | None) -> str | None:
        """`a.wav` is the recording `a`, and not `a.flac`."""
        return None if name is None or is_audio(name) else name

    def _listed(self) -> dict[str, str]:
        return super()._listed() if self.root.is_dir() else {}


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A pattern may match the whole name, its last part, or a folder above it."""
    forms = (
        form
        for pattern in patterns
        for own in [tidy_name(pattern).casefold()]
        for form in (own, f"*/{own}", f"{own}/*")
    )
    return any(fnmatch.fnmatchcase(name.casefold(), form) for form in forms)
