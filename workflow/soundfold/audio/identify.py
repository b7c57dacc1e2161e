"""Identifying audio files by their content."""

import json
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from soundfold.data.catalogue import Audio
from soundfold.digests import audio_digest, file_digest
from soundfold.errors import Findings, InputError
from soundfold.files import write_text
from soundfold.progress import progress

FILES_PER_THREAD_CALL = 16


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
