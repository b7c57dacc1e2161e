"""Finding files that hold the same samples in other bytes: another container, or other tags."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import xxhash

from soundfold.data.catalogue import Audio
from soundfold.files import write_text
from soundfold.ownership import read_json
from soundfold.progress import progress

OPENING_SAMPLES = 2**13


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
    from soundfold.audio.decode import read_blocks, read_opening

    if most:
        return xxhash.xxh3_64_hexdigest(read_opening(audio.path, most, channel=audio.channel).tobytes())
    state = xxhash.xxh3_128()
    for block in read_blocks(audio.path, rate=audio.rate, channel=audio.channel):
        state.update(block.tobytes())
    return state.hexdigest()
