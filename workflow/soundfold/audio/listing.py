"""Finding the files in a folder, under the names that a table would give them."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from soundfold.errors import InputError
from soundfold.layout import OUTPUT_TABLES, STORE_NAME

AUDIO_SUFFIXES = (
    ".wav", ".wave", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".ogg", ".oga", ".opus", ".mp3", ".m4a",
    ".aac", ".caf", ".au",
)  # fmt: skip


def is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def composed(text: str) -> str:
    """macOS stores accents apart from their letters; tables do not."""
    return unicodedata.normalize("NFC", text)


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
