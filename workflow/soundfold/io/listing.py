"""Finding the files in a folder, under the names that a table would give them."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from soundfold.core.errors import Findings, InputError, some
from soundfold.core.layout import OUTPUT_TABLES, STORE_NAME

AUDIO_SUFFIXES = (
    ".wav", ".wave", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".ogg", ".oga", ".opus", ".mp3", ".m4a",
    ".aac", ".caf", ".au",
)  # fmt: skip
# Video, and rarer formats. Wildlife Acoustics' own cannot be decoded, but should be named when they are not.
OTHER_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp", ".mka", ".m4b", ".wma",
    ".wv", ".ape", ".amr", ".ac3", ".mp2", ".sph", ".bwf", ".w4v", ".wac",
)  # fmt: skip


def is_audio(name: str) -> bool:
    """By its suffix."""
    return name.lower().endswith(AUDIO_SUFFIXES + OTHER_SUFFIXES)


def audio_among(files: dict[str, str]) -> dict[str, str]:
    """Without a video, or a file of a rare format, whose sound lies beside it under the same name."""
    audio = {name: path for name, path in files.items() if is_audio(name)}
    if rare := {name for name in audio if name.lower().endswith(OTHER_SUFFIXES)}:
        stems = {posixpath.splitext(name)[0] for name in audio.keys() - rare}
        return {
            name: path for name, path in audio.items() if name not in rare or posixpath.splitext(name)[0] not in stems
        }
    return audio


def composed(text: str) -> str:
    """macOS stores accents apart from their letters; tables do not."""
    return unicodedata.normalize("NFC", text)


def writable(text: str) -> str:
    """With a question mark for each byte of a path that is no text."""
    return text.encode(errors="replace").decode()


def as_text(file_name: str) -> str:
    """A name from the file system as a table would spell it, whatever the locale."""
    return composed(os.fsencode(file_name).decode(errors="replace"))


def list_files(root: Path, *, passed_over: list[Path] | None = None, with_outputs: bool = False) -> dict[str, str]:
    """Every visible file below `root`: its path, by its name relative to `root`.

    Folders of our own output are nobody's data. Unless `with_outputs`, they are left out and added to `passed_over`.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. A path in a config is relative to that config file.")
    outputs = None if with_outputs else [] if passed_over is None else passed_over
    return dict(sorted(_walk(str(root), "", (os.path.realpath(root),), outputs)))


def _is_output(names: set[str]) -> bool:
    return STORE_NAME in names or (names >= set(OUTPUT_TABLES) and not any(map(is_audio, names)))


def _walk(folder: str, prefix: str, above: tuple[str, ...], outputs: list[Path] | None) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from None
    if prefix and outputs is not None and _is_output({entry.name for entry in entries}):
        outputs.append(Path(folder))
        return
    for entry in entries:
        if entry.name.startswith((".", "~$", "$RECYCLE", "__MACOSX")) or entry.name == STORE_NAME:
            continue
        name = prefix + as_text(entry.name)
        if not entry.is_dir():
            yield name, entry.path
        elif (real := os.path.realpath(entry.path)) not in above:
            yield from _walk(entry.path, f"{name}/", (*above, real), outputs)


def tidy_name(typed: str) -> str:
    """A typed path with forward slashes and composed accents."""
    return posixpath.normpath(composed(typed).replace("\\", "/"))


def captured(pattern: str, name: str) -> str | None:
    """What a user's pattern captures in a recording's name, or else in its last part. None if it matches neither."""
    match = re.search(pattern, name) or re.search(pattern, posixpath.basename(name))
    return match and ("-".join(filter(None, match.groups())) or match[0])


class NameIndex:
    """Finds a name whatever its letter case, and with leading folders or its suffix left off or added."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for name in sorted(self.names):
            for form in {name.casefold(), posixpath.splitext(name.casefold())[0]}:
                index[posixpath.basename(form)].append((f"/{form}", name))
        return index

    def matches(self, typed: str) -> list[str]:
        """The recordings that a typed name could mean."""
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

    def namesakes(self, name: str) -> list[str]:
        """Those of this name, in any folder."""
        return list(dict.fromkeys(each for _, each in self._by_last_part.get(name.casefold(), [])))

    def find(self, typed: str, place: str) -> str | None:
        """The one recording that a typed name means, or None. Several are refused."""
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
