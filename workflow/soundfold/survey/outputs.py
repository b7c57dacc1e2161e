"""Detections in new recordings: the tables, the page, and files for Raven, Audacity and Praat."""

import datetime
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from soundfold.config.survey import LabelFormat, Survey
from soundfold.core.answers import YES, Answers
from soundfold.core.kinds import Kind
from soundfold.core.layout import DETECTIONS, SUMMARY, SURVEY_PAGE
from soundfold.core.progress import duration, log
from soundfold.core.recordings import Found
from soundfold.core.turns import piled
from soundfold.data.labels import means_nothing
from soundfold.io.annotations.lists import write_audacity
from soundfold.io.annotations.raven import Selections, write_raven
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.io.listing import writable
from soundfold.io.tables import as_events, write_table
from soundfold.survey.activity import Activity
from soundfold.survey.outcome import Analysed, Detector, Outcome
from soundfold.survey.page import Highlights, write_page
from soundfold.survey.places import Place, Placer
from soundfold.survey.pool import About
from soundfold.survey.precision import write_precision

SUFFIXES: dict[LabelFormat, str] = {"raven": ".Table.1.selections.txt", "audacity": ".txt", "textgrid": ".TextGrid"}
WHOLE_RAVEN_TABLE = "survey.selections.txt"


class Totals(NamedTuple):
    files: int
    hours: float
    detections: int
    problems: list[str]

    @classmethod
    def of(cls, parts: Sequence[Totals]) -> Totals:
        """The sum of several."""
        return cls(
            sum(part.files for part in parts),
            sum(part.hours for part in parts),
            sum(part.detections for part in parts),
            [problem for part in parts for problem in part.problems],
        )

    def __str__(self) -> str:
        failed = f" {len(self.problems)} file(s) could not be analysed, or only in part." if self.problems else ""
        return f"{self.detections:,} detection(s) in {self.files:,} file(s), {duration(3600 * self.hours)}.{failed}"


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
    uses = Counter(stem.casefold() for stem in [*stems.values(), posixpath.splitext(WHOLE_RAVEN_TABLE)[0]])
    return {
        name: (stem if uses[stem.casefold()] == 1 else name).replace("../", "up/").lstrip("/")
        for name, stem in stems.items()
    }


def write_labels(
    path: Path, form: LabelFormat, detections: Sequence[Found], *, seconds: float, detector: Detector, audio: str = ""
) -> None:
    """One recording's detections, for Raven, Audacity or Praat. Raven's name the `audio`, if that is given."""
    if form == "raven":
        write_raven(path, [_selections(audio, seconds, detections, detector)], with_paths=bool(audio))
    elif form == "audacity":
        write_audacity(path, as_events(detections))
    else:
        write_textgrid(path, as_events(detections), seconds=seconds)


def write_label_file(path: Path, form: LabelFormat, recording: Analysed, settings: Survey) -> bool:
    """That of an analysed recording, and whether it has one."""
    if not (own := Outcome.read(recording.outcome)).failed:
        found = own.chosen(settings)
        write_labels(path, form, found, seconds=own.seconds, detector=recording.detector, audio=recording.path)
    return not own.failed


def write_folder(
    folder: Path, analysed: Mapping[str, Analysed], form: LabelFormat, settings: Survey, answers: Answers
) -> Totals:
    """Fill a new folder with what `write_survey` writes, and with a label file for each recording."""
    totals = write_survey(folder, analysed, settings, answers, for_raven=form == "raven")
    for name, stem in distinct_stems(list(analysed)).items() if form in SUFFIXES else ():
        write_label_file(folder / (stem + SUFFIXES[form]), form, analysed[name], settings)
    return Totals.of(list(totals.values()))


def write_survey(
    folder: Path, analysed: Mapping[str, Analysed], settings: Survey, answers: Answers, *, for_raven: bool
) -> dict[str, Totals]:
    """The tables and the page of all the recordings together. Where the models differ, the summary names each one's."""
    detectors = {each.detector.name: each.detector for each in analysed.values()}
    classes = list(dict.fromkeys(label for detector in detectors.values() for label in detector.classes))
    placer, activity, highlights = Placer(analysed, settings), Activity(checked=bool(answers)), Highlights(classes)
    mixed, rows, totals = len(detectors) > 1, [], {}
    confirmed = piled((each for each in answers if each.verdict == YES), lambda each: each.file)

    def detections() -> Iterator[Sequence[object]]:
        for name, recording in analysed.items():
            outcome, detector = Outcome.read(recording.outcome), recording.detector
            found = outcome.chosen(settings)
            place, hours = placer.place(name, recording.path, outcome.stamp), outcome.seconds / 3600
            verdicts = [answers.verdict(name, each) for each in found]
            activity.add(place, outcome.seconds, found, tuple(detector.classes))
            activity.add_verdicts(place, found, verdicts, confirmed.get(name, ()))
            highlights.add(name, recording, outcome, place, found, verdicts)
            counts, known = Counter(each[2] for each in found), set(() if outcome.failed else detector.classes)
            by_class = [counts[label] if label in known else "" for label in classes]
            rest = [*([detector.name] if mixed else []), place.site, iso(place.start), writable(recording.path)]
            rows.append((name, hours, "" if outcome.failed else len(found), outcome.problem, *by_class, *rest))
            totals[name] = Totals(int(not outcome.failed), hours, len(found), list(filter(None, [outcome.problem])))
            yield from (detection_row(name, each, place, answers) for each in found)

    write_table(folder / DETECTIONS, detection_header(answers), detections())
    last = [*(["model"] if mixed else []), "site", "start", "path"]
    write_table(folder / SUMMARY, ("file", "hours", "detections", "problem", *classes, *last), rows)
    activity.write(folder, classes, settings.occasion_days)
    notes, headline = [*placer.notes(), *answers.notes], str(Totals.of(list(totals.values())))
    write_page(folder / SURVEY_PAGE, headline, activity, highlights, notes, settings, write_precision(folder, answers))
    About(list(detectors.values())[-1]._replace(classes=classes), settings.occasion_days).write(folder)
    if for_raven:
        write_raven(folder / WHOLE_RAVEN_TABLE, _all_selections(analysed, settings), with_paths=True)
    for note in notes:
        log.info(f"note: {note}")
    return totals


def detection_header(answers: Answers) -> tuple[str, ...]:
    """Of detections.tsv, which has a column of verdicts once there are any."""
    return ("file", "onset", "offset", "label", "confidence", "site", "start", *(["verdict"] if answers else []))


def detection_row(name: str, found: Found, place: Place, answers: Answers) -> tuple[object, ...]:
    """Under that header."""
    row = name, *found, place.site, iso(place.clock_time(found[0]), "milliseconds")
    return (*row, answers.verdict(name, found)) if answers else row


def _all_selections(analysed: Mapping[str, Analysed], settings: Survey) -> Iterator[Selections]:
    """Raven opens the files that a table names, end to end, so one without detections takes no time."""
    for path, outcome, detector in analysed.values():
        own = Outcome.read(outcome)
        if path and (found := own.chosen(settings)):
            yield _selections(path, own.seconds, found, detector)


def _selections(audio: str, seconds: float, detections: Sequence[Found], detector: Detector) -> Selections:
    boxes = [(*each, *detector.bands.get(each[2], (0, detector.top_hz))) for each in detections]
    return Selections(audio, seconds, detector.channel or 1, boxes)


def iso(time: datetime.datetime | None, unit: str = "seconds") -> str:
    """A time in ISO 8601, or a blank."""
    return time.isoformat(timespec=unit) if time else ""
