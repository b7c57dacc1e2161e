"""Finding audio files, and identifying each by its content."""

import json
import os
import unicodedata
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from soundfold.data.catalogue import Audio
from soundfold.digests import audio_digest, file_digest
from soundfold.errors import Findings, InputError
from soundfold.files import write_text
from soundfold.layout import STORE_NAME
from soundfold.progress import progress

AUDIO_SUFFIXES = (
    ".wav", ".wave", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".ogg", ".oga", ".opus", ".mp3", ".m4a",
    ".aac", ".caf", ".au",
)  # fmt: skip
FILES_PER_THREAD_CALL = 16


def is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def composed(text: str) -> str:
    """macOS stores accents apart from their letters; tables do not."""
    return unicodedata.normalize("NFC", text)


def as_text(file_name: str) -> str:
    """A name from the file system as a table would spell it, whatever the locale."""
    return composed(os.fsencode(file_name).decode(errors="replace"))


def list_files(root: Path) -> dict[str, str]:
    """Every visible file below `root`: its path, by its name relative to `root`."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. A path in a config is relative to that config file.")
    return dict(sorted(_walk(str(root), "", (os.path.realpath(root),))))


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from None
    if prefix and any(entry.name == STORE_NAME for entry in entries):
        return  # our own results are nobody's data
    for entry in entries:
        if entry.name.startswith((".", "~$", "$RECYCLE", "__MACOSX")) or entry.name == STORE_NAME:
            continue
        name = prefix + as_text(entry.name)
        if not entry.is_dir():
            yield name, entry.path
        elif (real := os.path.realpath(entry.path)) not in above:
            yield from _walk(entry.path, f"{name}/", (*above, real))


def identify(
    paths: Iterable[str], cache: Path | None, findings: Findings, *, channel: int | None = None
) -> dict[str, Audio]:
    """The readable files among `paths`. Only those that `cache` has not seen as they are get read."""
    seen = json.loads(cache.read_bytes()) if cache and cache.exists() else {}
    states = {}
    for path in paths:
        try:
            status = os.stat(path)
            # ctime tells of an edit that kept the size and put the mtime back.
            states[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        except OSError as error:
            findings.problems.append(f"{path}: cannot be read ({error.strerror}). Restore it, or leave it out.")
    new = [path for path, state in states.items() if seen.get(path, [])[:3] != state]
    try:
        for path, outcome in progress(_inspected(new), len(new), "audio files identified"):
            if isinstance(outcome, str):
                seen.pop(path, None)
                findings.problems.append(outcome)
            else:
                seen[path] = states[path] + outcome
    finally:
        if cache and new:
            write_text(cache, json.dumps(seen))

    audio = {}
    for path in filter(seen.__contains__, states):
        content, rate, channels, samples = seen[path][3:]
        if channel and channel > channels:
            findings.problems.append(f"{path}: has {channels} channel(s), but data.channel is {channel}.")
        audio[path] = Audio(path, audio_digest(content, channel), samples / rate, rate, channel)
    return audio


def _inspected(paths: list[str]) -> Iterator[tuple[str, list[object] | str]]:
    chunks = [paths[start : start + FILES_PER_THREAD_CALL] for start in range(0, len(paths), FILES_PER_THREAD_CALL)]
    if len(paths) < 4 * FILES_PER_THREAD_CALL:
        chunks = [[path] for path in paths]
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for outcomes in pool.map(lambda chunk: [(path, _inspect(path)) for path in chunk], chunks):
            yield from outcomes


def _inspect(path: str) -> list[object] | str:
    """The digest, rate, channels and samples of a file, or what is wrong with it."""
    from soundfold.audio.decode import measure

    try:
        return [file_digest(path), *measure(path)]
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"{path}: cannot be read ({error.strerror}). Check its permissions."
