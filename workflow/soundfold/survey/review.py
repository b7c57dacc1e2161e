"""Writing the chosen detections out for review: as a page, or as label files to correct."""

import base64
import hashlib
import itertools
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from soundfold.config.survey import LabelFormat
from soundfold.core.digests import digest
from soundfold.core.errors import InputError, some
from soundfold.core.files import write_text
from soundfold.core.progress import log, progress
from soundfold.core.recordings import Audio
from soundfold.core.source import PACKAGE
from soundfold.core.spans import Span, intersection, parts_inside, union, without
from soundfold.core.turns import piled
from soundfold.data.sources.folder.corrections import REVIEWED
from soundfold.evaluation.report.excerpts import Excerpt, excerpt
from soundfold.evaluation.report.templates import rendered
from soundfold.io.audio import sample_rate
from soundfold.io.tables import table_text
from soundfold.io.verdicts import COLUMNS
from soundfold.survey.choosing import Candidate
from soundfold.survey.outputs import write_labels
from soundfold.survey.pool import Pool

CONTEXT_SECONDS = 1.0
PAGE, CANDIDATES = "review.html", "candidates.tsv"
TEMPLATE, SCRIPT = "survey/review.html", "survey/review.js"
MOST_ON_A_PAGE = 1000


def write_review_page(out: Path, pool: Pool, candidates: Sequence[Candidate], *, number: int, cores: int) -> int:
    """The page for round `number`, and its candidates as a table to fill in instead. Gives how many it holds."""

    def sound(candidate: Candidate) -> Excerpt | str:
        path, seconds, *_ = pool.sources[candidate.file]
        try:
            audio = Audio(path, "", seconds, sample_rate(path), pool.about.detector.channel)
            return excerpt(audio, candidate.found[:2], with_clip=True)
        except InputError as error:
            return str(error)

    order = sorted(candidates, key=lambda each: each.found[2])
    with ThreadPoolExecutor(cores) as threads:
        sounds = list(progress(threads.map(sound, order), len(order), "clips"))
    if problems := list(dict.fromkeys(each for each in sounds if isinstance(each, str))):
        if all(isinstance(each, str) for each in sounds):
            raise InputError(*problems)
        log.info(f"note: {len(problems):,} file(s) are left out: {some(problems, 3)}")
    # The verdict is on what was heard, which of a long detection is its start.
    cards = [
        (each, own, (each.file, round(onset, 6), round(min(offset, own.end), 6), label, "", each.sample))
        for each, own in zip(order, sounds, strict=True)
        for onset, offset, label, _ in [each.found]
        if not isinstance(own, str)
    ]
    header = [*COLUMNS, *(["sample"] if any(each.sample for each in order) else [])]
    rows, script = [row[: len(header)] for *_, row in cards], (PACKAGE / SCRIPT).read_text(encoding="utf-8")
    html = rendered(
        TEMPLATE,
        cards=cards,
        places={name: source.place for name, source in pool.sources.items()},
        data={"id": digest(number, rows), "round": number, "header": header, "rows": rows},
        classes=pool.about.detector.classes,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    _put({out / PAGE: html, out / CANDIDATES: table_text(header, rows)})
    return len(cards)


def write_label_files(
    paths: Mapping[str, Path],
    pool: Pool,
    candidates: Sequence[Candidate],
    reviewed: Mapping[str, Sequence[Span]],
    form: LabelFormat,
) -> dict[Path, int]:
    """One at its path for each recording with a candidate, clear of what is `reviewed`. Gives each file's spans."""
    written = {}
    for name, picks in piled(candidates, lambda each: each.file).items():
        _, seconds, _, found, _ = pool.sources[name]
        found = sorted({*found, *(each.found for each in picks)})
        open_time = without([(0.0, seconds)], reviewed.get(name, ()))
        around = intersection(
            ((each.found[0] - CONTEXT_SECONDS, each.found[1] + CONTEXT_SECONDS) for each in picks), open_time
        )
        # A span takes in whole whatever detection it touches, so that no event is judged by a part.
        windows = intersection(
            union([*around, *(each[:2] for each in found if any(parts_inside(each[0], each[1], around)))]), open_time
        )
        rows = [
            (*part, label, confidence)
            for onset, offset, label, confidence in found
            for part in parts_inside(onset, offset, windows)
        ]
        rows = sorted([*((*window, REVIEWED, 1.0) for window in windows), *rows])
        write_labels(paths[name], form, rows, seconds=seconds, detector=pool.about.detector)
        written[paths[name]] = len(windows)
    return written


def _put(texts: Mapping[Path, str]) -> None:
    """Earlier ones get a number, as somebody may be halfway through them."""
    if any(path.exists() and path.read_bytes() != text.encode() for path, text in texts.items()):
        options = ({path: path.with_stem(f"{path.stem}.{number}") for path in texts} for number in itertools.count(1))
        names = next(own for own in options if not any(map(os.path.exists, own.values())))
        moved = [str(path.replace(names[path])) for path in texts if path.exists()]
        log.info(f"note: what was here before is now {' and '.join(moved)}.")
    for path, text in texts.items():
        write_text(path, text)
