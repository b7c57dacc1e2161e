"""Some of the detections in a folder of `predict`, as audio files."""

import posixpath
import random
from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple

import soundfile

from soundfold.core.errors import InputError
from soundfold.core.files import atomic, distinct_file_names
from soundfold.core.layout import DETECTIONS, STORE_NAME, SUMMARY
from soundfold.core.progress import progress
from soundfold.io.audio import read_span, sample_rate
from soundfold.io.tables import read_own_table, write_table

LONGEST_SECONDS = 600
TABLE = "clips.tsv"


class Row(NamedTuple):
    """Of detections.tsv."""

    file: str
    onset: float
    offset: float
    label: str
    confidence: float
    site: str
    start: str


def export_clips(found: Path, out: Path, *, count: int, choose: Literal["best", "sample"], margin: float) -> int:
    """Write `count` of each class into the new folder `out`, and list them. Gives their number."""
    paths, by_class = _read(found)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: holds other files, which could be overwritten. Choose a new or empty folder.")
    folders, stems = distinct_file_names(list(by_class)), {file: posixpath.splitext(file)[0] for file in paths}
    plain, picks = distinct_file_names(list(set(stems.values()))), {}
    for label, own in sorted(by_class.items()):
        drawn = own if choose == "best" else random.Random(0).sample(own, min(count, len(own)))
        for number, row in enumerate(sorted(drawn, key=lambda row: -row.confidence)[:count], 1):
            picks[f"{folders[label]}/{number:03}_{plain[stems[row.file]]}_{row.onset:.1f}s.wav"] = row
    with atomic(out) as folder:
        (folder / STORE_NAME).mkdir(parents=True)  # so that these guesses are never taken for labelled clips
        for clip, row in progress(picks.items(), len(picks), "clips"):
            start, rate = max(0.0, row.onset - margin), sample_rate(paths[row.file])
            samples = read_span(paths[row.file], start, min(row.offset + margin, start + LONGEST_SECONDS), rate=rate)
            (folder / clip).parent.mkdir(exist_ok=True)
            with open(folder / clip, "wb") as file:
                soundfile.write(file, samples, rate, "PCM_24", format="WAV")
        write_table(folder / TABLE, ("clip", *Row._fields), ((clip, *row) for clip, row in picks.items()))
    return len(picks)


def _read(found: Path) -> tuple[dict[str, str], dict[str, list[Row]]]:
    """Each recording's path, and each class's detections."""
    if not (found / DETECTIONS).is_file() or not (found / SUMMARY).is_file():
        raise InputError(f"{found}: holds no {DETECTIONS} and {SUMMARY}. Name the folder that predict wrote.")
    known, paths, by_class = {row[0]: row[-1] for row in read_own_table(found / SUMMARY)}, {}, defaultdict(list)
    try:
        for file, onset, offset, label, confidence, site, start in read_own_table(found / DETECTIONS):
            paths[file] = known[file]
            by_class[label].append(Row(file, float(onset), float(offset), label, float(confidence), site, start))
    except (ValueError, KeyError):
        raise InputError(f"{found}: its tables were edited, or are of an earlier version. Run predict again.") from None
    return paths, by_class
