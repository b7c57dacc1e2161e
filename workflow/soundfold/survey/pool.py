"""What there is to review: the detections of a search, of `predict` or of a task, and the verdicts so far."""

import csv
import datetime
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from soundfold.config.survey import Survey
from soundfold.core.answers import Answers
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.files import read_json, write_text
from soundfold.core.layout import DETECTIONS, INDEX, STORE_NAME, SUMMARY
from soundfold.core.progress import log
from soundfold.core.recordings import Answer, Found
from soundfold.io.listing import NameIndex, as_text
from soundfold.io.tables import read_own_table
from soundfold.io.verdicts import find_tables, read_answers
from soundfold.survey.outcome import Analysed, Detector, Outcome
from soundfold.survey.places import Place, Placer, has_broken_time

ABOUT, SPARE = ".about.json", ".spare.tsv"  # the second has a search's hits below its top


class About(NamedTuple):
    """What the tables in a folder of detections leave out."""

    detector: Detector
    occasion_days: int = 1
    searched: bool = False

    def write(self, folder: Path) -> None:
        """Into the folder."""
        write_text(folder / ABOUT, json.dumps(self._asdict()))

    @classmethod
    def read(cls, folder: Path) -> About | None:
        """Folders from before there were reviews of them have none."""
        own = read_json(folder / ABOUT, None)
        return own and cls(**own | {"detector": Detector(*own["detector"])})


class Source(NamedTuple):
    """A recording, and what was found in it."""

    path: str
    seconds: float
    place: Place
    found: Sequence[Found]
    weaker: Sequence[Found] = ()  # below the thresholds


class Pool(NamedTuple):
    sources: dict[str, Source]  # by the name in the tables
    about: About


def pool_of(analysed: Mapping[str, Analysed], settings: Survey) -> Pool:
    """From the outcomes of one model."""
    placer, sources = Placer(analysed, settings), {}
    for name, (path, file, _) in analysed.items():
        if (outcome := Outcome.read(file)).problem:
            log.info(f"note: {outcome.problem}")
        found = outcome.chosen(settings)
        place = placer.place(name, path, outcome.stamp)
        sources[name] = Source(path, outcome.seconds, place, found, _turned_down(outcome, found))
    return Pool(sources, About(next(iter(analysed.values())).detector, settings.occasion_days))


def read_pool(folder: Path, *, with_weaker: bool = True) -> Pool:
    """From a folder that `predict` or `search` wrote."""
    if not (folder / DETECTIONS).is_file() or not (folder / SUMMARY).is_file():
        raise InputError(
            f"{folder}: holds no {DETECTIONS} and {SUMMARY}. Name the folder that predict or search wrote."
        )
    index = read_json(folder / STORE_NAME / INDEX, {"rows": {}})["rows"] if with_weaker else {}
    try:
        untimed = set[str]()
        found, spare = _by_file(folder / DETECTIONS, untimed), _by_file(folder / SPARE, untimed) if with_weaker else {}
        sources = {}
        for name, hours, *_, site, start, path in read_own_table(folder / SUMMARY):
            place = Place(site, datetime.datetime.fromisoformat(start) if start else None, name in untimed)
            sources[name] = Source(path, 3600 * float(hours), place, found.pop(name, []), spare.get(name, ()))
            if name in index and (file := folder / STORE_NAME / index[name][3]).exists():
                outcome = Outcome.read(file)
                weaker = _turned_down(outcome, sources[name].found)
                place = place._replace(broken_time=has_broken_time(name, outcome.stamp))
                sources[name] = sources[name]._replace(seconds=outcome.seconds, place=place, weaker=weaker)
        if found:
            raise ValueError
    except ValueError, csv.Error:
        raise InputError(f"{folder}: its tables were edited, or are of an earlier version. Run it again.") from None
    classes = sorted({each[2] for own in sources.values() for each in own.found})
    return Pool(sources, About.read(folder) or About(Detector("", classes, 22050)))


def answers_in(places: Iterable[Path]) -> list[Answer]:
    """Of the tables of verdicts that lie at or below `places`, the first of which need not exist."""
    first, *others = places
    findings = Findings()
    answers = read_answers(find_tables([*([first] if first.is_dir() else []), *others]), findings)
    findings.raise_problems()
    return answers


def answers_for(answers: Sequence[Answer], paths: Mapping[str, str]) -> Answers:
    """Those about the recordings at `paths`, under the names that they have there."""
    names = {as_text(Path(path).as_posix()): name for name, path in paths.items()}
    index, places = NameIndex(names), {each.file: each.place for each in answers}

    @cache
    def name_of(typed: str) -> str | None:
        return typed if typed in paths else names.get(index.find(typed, places[typed]) or "")

    if strays := [typed for typed in places if not name_of(typed)]:
        log.info(f"note: the verdicts on {len(strays):,} file(s) that are not here are passed over: {some(strays)}.")
    return Answers(each._replace(file=name) for each in answers if (name := name_of(each.file)))


def _by_file(table: Path, untimed: set[str]) -> dict[str, list[Found]]:
    """The files whose detections have no clock time are added to `untimed`."""
    found = defaultdict(list)
    for name, onset, offset, label, confidence, *place in read_own_table(table) if table.exists() else ():
        found[name].append((float(onset), float(offset), label, float(confidence)))
        if place[1:2] == [""]:
            untimed.add(name)
    return found


def _turned_down(outcome: Outcome, found: Sequence[Found]) -> list[Found]:
    kept = {(round(onset, 4), label) for onset, _, label, _ in found}
    return [each for each in (*outcome.detections, *outcome.weaker) if (round(each[0], 4), each[2]) not in kept]
