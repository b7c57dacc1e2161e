"""Identifying audio files by their content."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xxhash

from soundfold.core.digests import audio_digest, file_digest
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.files import read_json, write_text
from soundfold.core.progress import progress
from soundfold.core.recordings import Audio

FILES_PER_THREAD_CALL = 16
SMALL_BYTES = 2**17  # on such files, threads spend more time waiting for each other than they save
FACTS = 8  # that the cache keeps of a file: its state, and what `inspect` gives
OPENING_SAMPLES = 2**13


def identify(
    paths: Iterable[str], cache: Path | None, findings: Findings, *, channel: int | None = None
) -> dict[str, Audio]:
    """The readable files among `paths`. Only those that `cache` has not seen as they are get read."""
    states = {}
    for path in paths:
        try:
            status = os.stat(path)
            # ctime tells of an edit that kept the size and put the mtime back.
            states[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        except OSError as error:
            findings.problems.append(f"{path}: cannot be read ({error.strerror}). Restore it, or leave it out.")
    seen: dict[str, list[Any]] = read_json(cache, {}) if cache and states else {}
    new = [path for path, state in states.items() if len(own := seen.get(path, [])) != FACTS or own[:3] != state]
    threads = min(8, os.cpu_count() or 1) if sum(states[path][0] for path in new) > SMALL_BYTES * len(new) else 1
    try:
        for path, outcome in progress(_inspected(new, threads), len(new), "audio files identified"):
            if isinstance(outcome, str):
                seen.pop(path, None)
                findings.problems.append(outcome)
            else:
                seen[path] = states[path] + outcome
    finally:
        if cache and new:
            write_text(cache, json.dumps(seen))

    audio, damaged = {}, []
    for path in filter(seen.__contains__, states):
        content, rate, channels, samples, damage = seen[path][3:]
        if damage:
            damaged.append(damage)
        if channel and channel > channels:
            findings.problems.append(f"{path}: has {channels} channel(s), but data.channel is {channel}.")
        audio[path] = Audio(path, audio_digest(content, channel), samples / rate, rate, channel)
    if damaged:
        findings.notices.append(f"What is left of {len(damaged):,} damaged file(s) is used. {some(damaged, 3)}")
    return audio


def _inspected(paths: list[str], threads: int) -> Iterator[tuple[str, list[object] | str]]:
    chunks = [paths[start : start + FILES_PER_THREAD_CALL] for start in range(0, len(paths), FILES_PER_THREAD_CALL)]
    if len(paths) < 4 * FILES_PER_THREAD_CALL:
        chunks = [[path] for path in paths]
    with ThreadPoolExecutor(threads) as pool:
        for outcomes in pool.map(lambda chunk: [(path, _inspect(path)) for path in chunk], chunks):
            yield from outcomes


def _inspect(path: str) -> list[object] | str:
    try:
        return list(inspect(path))
    except InputError as error:
        return str(error)


def inspect(path: str) -> tuple[str, int, int, int, str]:
    """The digest, rate, channels, samples and damage of a file."""
    from soundfold.io.audio import measure

    try:
        return file_digest(path), *measure(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from None


def same_sound(audio: Iterable[Audio], memory: Path | None) -> dict[str, str]:
    """For each file's digest, one that all files with equal samples share.

    Only files of one length are opened, and only those that also start alike are read to their end.
    """
    files, cache = {each.digest: each for each in audio}, memory and memory / "samples.json"
    known: dict[str, str] = read_json(cache, {}) if cache else {}
    before = len(known)

    def samples_of(each: Audio, most: int | None) -> str:
        key = f"{each.digest} {most}"
        if key not in known:
            known[key] = _sample_digest(each, most)
        return known[key]

    alike = _alike([[each for each in files.values() if not each.recipe]], lambda each: (each.rate, each.seconds))
    alike = _alike(alike, lambda each: samples_of(each, OPENING_SAMPLES))
    alike = _alike(alike, lambda each: samples_of(each, None))
    if cache and len(known) > before:
        write_text(cache, json.dumps(known))
    return {digest: digest for digest in files} | {each.digest: twins[0].digest for twins in alike for each in twins}


def _alike(piles: list[list[Audio]], key: Callable[[Audio], object]) -> list[list[Audio]]:
    """The piles, divided by `key`, without the files that are left on their own."""
    divided = defaultdict(list)
    numbered = [(number, each) for number, pile in enumerate(piles) for each in pile]
    for number, each in progress(numbered, len(numbered), "audio files compared"):
        divided[number, key(each)].append(each)
    return [pile for pile in divided.values() if len(pile) > 1]


def _sample_digest(audio: Audio, most: int | None) -> str:
    from soundfold.io.audio import read_blocks, read_opening

    if most:
        return xxhash.xxh3_64_hexdigest(read_opening(audio.path, most, channel=audio.channel).tobytes())
    state = xxhash.xxh3_128()
    for block in read_blocks(audio.path, rate=audio.rate, channel=audio.channel):
        state.update(block.tobytes())
    return state.hexdigest()
