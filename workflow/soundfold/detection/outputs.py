"""Detections in new recordings, as tables and as files for Raven, Audacity and Praat."""

import json
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from soundfold.config.task import LabelFormat
from soundfold.formats.event_lists import write_audacity
from soundfold.formats.event_tables import write_raven
from soundfold.formats.predictions import Found, as_events
from soundfold.formats.tables import write_table
from soundfold.formats.textgrid import write_textgrid

SUFFIXES = {"raven": ".Table.1.selections.txt", "audacity": ".txt", "textgrid": ".TextGrid"}


class Totals(NamedTuple):
    files: int
    hours: float
    detections: int
    problems: list[str]

    def __str__(self) -> str:
        unreadable = f" {len(self.problems)} file(s) could not be read." if self.problems else ""
        return f"{self.detections:,} detection(s) in {self.files:,} file(s), {self.hours:.2f} hours.{unreadable}"


def distinct_stems(names: Sequence[str]) -> dict[str, str]:
    """Names without their suffix, unless that would make two the same. None leads out of its folder."""
    stems = {name: posixpath.splitext(name)[0] for name in names}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        name: (stem if uses[stem.casefold()] == 1 else name).replace("../", "up/").lstrip("/")
        for name, stem in stems.items()
    }


def write_labels(path: Path, form: LabelFormat, detections: Sequence[Found], *, seconds: float, top_hz: float) -> None:
    if form == "raven":
        write_raven(path, detections, top_hz=top_hz)
    elif form == "audacity":
        write_audacity(path, as_events(detections))
    else:
        write_textgrid(path, as_events(detections), seconds=seconds)


def write_outputs(
    folder: Path,
    outcomes: dict[str, Path],
    *,
    form: LabelFormat,
    classes: Sequence[str],
    top_hz: float,
    unchanged: Collection[str] = (),
) -> Totals:
    """Label files of `unchanged` recordings are left alone if they exist, as people correct them in place."""
    stems, problems = distinct_stems(list(outcomes)), []
    summary: list[tuple[Any, ...]] = []

    def rows() -> Iterator[Sequence[object]]:
        for name, path in outcomes.items():
            outcome = json.loads(path.read_bytes())
            detections, seconds, problem = outcome["detections"], outcome["seconds"], outcome["problem"]
            counts = Counter(detection[2] for detection in detections)
            by_class = ["" if problem else counts[label] for label in classes]
            summary.append((name, seconds / 3600, "" if problem else len(detections), problem, *by_class))
            if problem:
                problems.append(problem)
            elif form != "tsv" and not (
                (labels := folder / (stems[name] + SUFFIXES[form])).exists() and name in unchanged
            ):
                write_labels(labels, form, detections, seconds=seconds, top_hz=top_hz)
            yield from ((name, *detection) for detection in detections)

    write_table(folder / "detections.tsv", ("file", "onset", "offset", "label", "confidence"), rows())
    write_table(folder / "summary.tsv", ("file", "hours", "detections", "problem", *classes), summary)
    return Totals(
        len(summary) - len(problems), sum(row[1] for row in summary), sum(row[2] or 0 for row in summary), problems
    )
