"""Some of the detections in a folder of `predict`, as audio files."""

import posixpath
import random
from pathlib import Path
from typing import Literal, NamedTuple

import soundfile

from soundfold.core.errors import InputError
from soundfold.core.files import atomic, distinct_file_names
from soundfold.core.layout import STORE_NAME
from soundfold.core.progress import progress
from soundfold.core.turns import piled
from soundfold.io.audio import read_span, sample_rate
from soundfold.io.tables import write_table
from soundfold.survey.outputs import iso
from soundfold.survey.pool import read_pool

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
    sources = read_pool(found, with_weaker=False).sources
    rows = (
        Row(name, *each, own.place.site, iso(own.place.clock_time(each[0]), "milliseconds"))
        for name, own in sources.items()
        for each in own.found
    )
    return {name: own.path for name, own in sources.items() if own.found}, piled(rows, lambda row: row.label)
