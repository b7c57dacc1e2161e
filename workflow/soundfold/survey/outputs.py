"""Detections in new recordings, as tables and as files for Raven, Audacity and Praat."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import LabelFormat
from soundfold.core.kinds import Kind
from soundfold.core.layout import DETECTIONS, SUMMARY
from soundfold.core.progress import log
from soundfold.data.labels import means_nothing
from soundfold.io.annotations.lists import write_audacity
from soundfold.io.annotations.raven import write_raven
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.io.tables import Found, as_events, write_table

SUFFIXES: dict[LabelFormat, str] = {"raven": ".Table.1.selections.txt", "audacity": ".txt", "textgrid": ".TextGrid"}


class Outcome(NamedTuple):
    seconds: float
    detections: list[Found]
    problem: str  # a damaged file has one beside its detections

    @property
    def failed(self) -> bool:
        """Whether nothing of the file could be analysed."""
        return bool(self.problem) and not self.seconds

    @classmethod
    def read(cls, path: Path) -> "Outcome":
        """From its JSON file."""
        content = json.loads(path.read_bytes())
        return cls(content["seconds"], list(map(tuple, content["detections"])), content["problem"])


class Detector(NamedTuple):
    """What the outputs say of a model."""

    name: str
    classes: Sequence[str]  # without a background
    top_hz: float
    bands: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    channel: int | None = None


class Totals(NamedTuple):
    files: int
    hours: float
    detections: int
    problems: list[str]

    @classmethod
    def of(cls, parts: Sequence["Totals"]) -> "Totals":
        """The sum of several."""
        return cls(
            sum(part.files for part in parts),
            sum(part.hours for part in parts),
            sum(part.detections for part in parts),
            [problem for part in parts for problem in part.problems],
        )

    def __str__(self) -> str:
        failed = f" {len(self.problems)} file(s) could not be analysed, or only in part." if self.problems else ""
        return f"{self.detections:,} detection(s) in {self.files:,} file(s), {self.hours:.2f} hours.{failed}"


def warn_if_it_names_anything(kind: Kind, classes: Sequence[str]) -> None:
    """Say so if a model of clips has no class for all the rest."""
    if kind.has_one_label and not any(map(means_nothing, classes)):
        log.info(
            "note: this model of clips has no background class, so it names one of its classes for anything, even "
            "silence. To let it find nothing, train with a class 'background', or with kind: tags."
        )


def distinct_stems(names: Sequence[str]) -> dict[str, str]:
    """Names without their suffix, unless that would make two the same. None leads out of its folder."""
    stems = {name: posixpath.splitext(name)[0] for name in names}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        name: (stem if uses[stem.casefold()] == 1 else name).replace("../", "up/").lstrip("/")
        for name, stem in stems.items()
    }


def write_labels(
    path: Path, form: LabelFormat, detections: Sequence[Found], *, seconds: float, detector: Detector
) -> None:
    """One recording's detections, for Raven, Audacity or Praat."""
    if form == "raven":
        write_raven(path, detections, top_hz=detector.top_hz, bands=detector.bands, channel=detector.channel)
    elif form == "audacity":
        write_audacity(path, as_events(detections))
    else:
        write_textgrid(path, as_events(detections), seconds=seconds)


def write_folder(folder: Path, outcomes: Mapping[str, Path], form: LabelFormat, detector: Detector) -> Totals:
    """Fill a new folder with the tables, and with a label file for each recording."""
    analysed = {name: (path, detector) for name, path in outcomes.items()}
    totals = write_tables(folder / DETECTIONS, folder / SUMMARY, analysed)
    for name, stem in distinct_stems(list(outcomes)).items() if form in SUFFIXES else ():
        if not (own := Outcome.read(outcomes[name])).failed:
            write_labels(folder / (stem + SUFFIXES[form]), form, own.detections, seconds=own.seconds, detector=detector)
    return Totals.of(list(totals.values()))


def write_tables(detections: Path, summary: Path, analysed: Mapping[str, tuple[Path, Detector]]) -> dict[str, Totals]:
    """From each recording's outcome file and model. Where the models differ, the summary names each one's."""
    detectors = {detector.name: detector for _, detector in analysed.values()}
    classes = list(dict.fromkeys(label for detector in detectors.values() for label in detector.classes))
    mixed, rows, totals = len(detectors) > 1, [], {}

    def found() -> Iterator[Sequence[object]]:
        for name, (path, detector) in analysed.items():
            seconds, own, problem = outcome = Outcome.read(path)
            counts = Counter(detection[2] for detection in own)
            known = set() if outcome.failed else set(detector.classes)
            by_class = [counts[label] if label in known else "" for label in classes]
            model = [detector.name] if mixed else []
            rows.append((name, seconds / 3600, "" if outcome.failed else len(own), problem, *by_class, *model))
            totals[name] = Totals(int(not outcome.failed), seconds / 3600, len(own), [problem] if problem else [])
            yield from ((name, *detection) for detection in own)

    write_table(detections, ("file", "onset", "offset", "label", "confidence"), found())
    write_table(summary, ("file", "hours", "detections", "problem", *classes, *(["model"] if mixed else [])), rows)
    return totals
