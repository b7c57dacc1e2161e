"""Excerpts of the recordings that nobody has labelled. They teach a model what else there is to hear."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from soundfold.core.digests import digest
from soundfold.core.errors import Findings, some
from soundfold.core.files import read_json, write_text
from soundfold.core.recordings import TRAIN, Audio, Recording, foremost, whole
from soundfold.data.folds import FoldMemory
from soundfold.data.resolution import resolution
from soundfold.io.identity import identify, same_sound

EXCERPTS, FRAMES_IN_AN_EXCERPT = 180, 1000  # an hour, at the usual hop
FEWEST_FILES, MOST_BYTES = 24, 8 * 2**30  # each file is read once, to identify it
FINAL_ONLY = ""  # in place of a fold


def drawn_files(paths: Mapping[str, str], source: str, memory: FoldMemory | None, findings: Findings) -> list[str]:
    """The names of a sample of `paths`. It stays until they have about doubled, so that a new file retrains nothing."""
    file = memory and memory.folder / f"unlabelled in {source}.json"
    count, known = read_json(file, (0, [])) if file else (0, [])
    kept = [name for name in known if name in paths]
    if len(paths) <= 2 * count + 10 and 2 * len(kept) > len(known):
        if len(paths) > count:
            findings.notices.append(
                f"The sample of unlabelled audio in {source} is remembered from when there were {count:,} such files, "
                f"not {len(paths):,}. To draw it afresh, and the folds too: soundfold reset-folds."
            )
        return kept
    names, size = list[str](), 0
    for name in sorted(paths, key=digest)[:EXCERPTS]:
        size += os.path.getsize(paths[name]) if os.path.exists(paths[name]) else 0
        if len(names) < FEWEST_FILES or size <= MOST_BYTES:
            names.append(name)
    if file and memory and memory.writes and names:
        write_text(file, json.dumps([len(paths), names]))
    return names


def excerpts_of(
    files: Sequence[tuple[str, str, set[str]]],
    labelled: Sequence[Recording],
    channel: int | None,
    memory: Path | None,
    findings: Findings,
) -> list[Recording]:
    """`files` have a name, a path, and the folds that they may belong to. An excerpt trains outside its fold."""
    unreadable = Findings()
    audio = identify((path for _, path, _ in files), memory and memory / "audio.json", unreadable, channel=channel)
    broken = {path for _, path, _ in files if any(each.startswith(f"{path}:") for each in unreadable.problems)}
    if broken:
        findings.notices.append(f"These unlabelled files cannot be read, and are passed over: {some(sorted(broken))}.")
    whole_files = [each.audio for each in labelled if each.round is None]
    sound = same_sound([*whole_files, *audio.values()], memory)
    twins = {sound[each.digest] for each in whole_files}
    usable = [
        (name, audio[path], folds - {TRAIN})
        for name, path, folds in files
        if path not in broken and sound[audio[path].digest] not in twins
    ]
    seconds = FRAMES_IN_AN_EXCERPT * resolution(foremost(labelled)).hop_ms / 1000
    return [
        whole(name, excerpt, (), fold=FINAL_ONLY if len(folds) > 1 else min(folds, default=TRAIN))
        for name, own, folds in usable
        for excerpt in _spread(own, EXCERPTS // len(usable), seconds)
    ]


def _spread(audio: Audio, most: int, seconds: float) -> list[Audio]:
    """Excerpts from the middle of equal parts of a file, or the whole if that is no longer than they."""
    if audio.seconds <= max(1, most) * seconds:
        return [audio]
    starts = (math.floor((part + 0.5) * audio.seconds / max(1, most) - seconds / 2) for part in range(max(1, most)))
    return [audio.excerpt(start, seconds) for start in starts]
