"""Detections and effort by site, date, hour and class; and detection histories for occupancy models."""

import datetime
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundfold.core.answers import NO, YES
from soundfold.core.files import distinct_file_names
from soundfold.core.recordings import Answer, Found
from soundfold.io.tables import write_table
from soundfold.survey.places import Place

ACTIVITY, OCCASIONS, HISTORY = "activity.tsv", "occasions.tsv", "history"
VERIFIED = "history_verified"
NO_TIME = ("", -1)

Cell = tuple[str, str, int]  # site, date and hour


class Activity:
    """Sums, taken one recording at a time."""

    def __init__(self, *, checked: bool = False) -> None:
        """It is `checked` if there are any verdicts."""
        self.checked = checked
        self.verdicts: dict[Cell, Counter[tuple[str, str]]] = defaultdict(Counter)  # by class and verdict
        # Each class's best detection, with its verdict. A yes beats any other, also where nothing is detected now.
        self._best: dict[Cell, dict[str, tuple[float, str]]] = defaultdict(dict)
        # By the classes that were listened for, as a folder may hold the work of several models.
        self._seconds: dict[Cell, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
        self.counts: dict[Cell, Counter[str]] = defaultdict(Counter)

    def add(self, place: Place, seconds: float, detections: Sequence[Found], classes: tuple[str, ...]) -> None:
        """A detection counts in the hour in which it starts."""
        reached = 0.0
        while reached < seconds:
            now, left = place.clock_time(reached), seconds - reached
            step = min(left, 3600 - 60 * now.minute - now.second - now.microsecond / 1e6) if now else left
            self._seconds[_cell(place, reached)][classes] += step
            reached = seconds if left - step < 1e-6 else reached + step
        for onset, _, label, _ in detections:
            self.counts[_cell(place, onset)][label] += 1

    def add_verdicts(
        self, place: Place, detections: Sequence[Found], verdicts: Sequence[str], confirmed: Sequence[Answer]
    ) -> None:
        """Those on one recording's detections, and all its answers of yes."""
        for (onset, _, label, confidence), verdict in zip(detections, verdicts, strict=True) if self.checked else ():
            cell = _cell(place, onset)
            self.verdicts[cell][label, verdict] += 1
            own = (math.inf if verdict == YES else confidence, verdict)
            self._best[cell][label.casefold()] = max(own, self._best[cell].get(label.casefold(), own))
        for answer in confirmed:
            self._best[_cell(place, answer.onset)][answer.label.casefold()] = math.inf, YES

    def cells(self) -> Iterator[tuple[Cell, float, dict[str, float]]]:
        """In order, each with the hours that were analysed in all, and for each class."""
        for cell, by_classes in sorted(self._seconds.items()):
            hours = defaultdict[str, float](float)
            for classes, seconds in by_classes.items():
                for label in classes:
                    hours[label] += seconds / 3600
            yield cell, sum(by_classes.values()) / 3600, hours

    def write(self, folder: Path, classes: Sequence[str], occasion_days: int) -> None:
        """The table of activity, and where there are dates the histories."""
        judged = {"verified": YES, "rejected": NO} if self.checked else {}
        rows = (
            (
                site,
                date,
                hour if date else "",
                label,
                self.counts[site, date, hour][label],
                own,
                *(self.verdicts[site, date, hour][label, each] for each in judged.values()),
            )
            for (site, date, hour), _, hours in self.cells()
            for label, own in hours.items()
        )
        write_table(folder / ACTIVITY, ("site", "date", "hour", "class", "detections", "effort_hours", *judged), rows)
        if dates := sorted({date for site, date, _ in self._seconds if site and date}):
            self._write_histories(folder, classes, periods(dates, occasion_days))

    def _write_histories(self, folder: Path, classes: Sequence[str], occasion_of: dict[str, str]) -> None:
        effort, states = defaultdict[tuple[str, str], float](float), defaultdict[tuple[str, str], dict[str, int]](dict)
        best = defaultdict[tuple[str, str, str], tuple[float, str]](lambda: (-1, NO))
        for (site, date, hour), total, hours in self.cells():
            if site and date:
                visit = site, occasion_of[date]
                effort[visit] += total
                for label, own in self._best[site, date, hour].items():
                    best[*visit, label] = max(own, best[*visit, label])
                for label in hours:
                    states[visit][label] = int(states[visit].get(label) or self.counts[site, date, hour][label] > 0)
        sites = sorted({site for site, _ in effort})
        columns = {first: f"y.{number}" for number, first in enumerate(sorted(set(occasion_of.values())), 1)}
        visits = (
            (site, columns[first], first, effort[site, first]) for site, first in itertools.product(sites, columns)
        )
        write_table(folder / OCCASIONS, ("site", "occasion", "date", "effort_hours"), visits)
        for label, name in distinct_file_names(classes).items():
            histories = {HISTORY: {visit: own[label] for visit, own in states.items() if label in own}}
            if self.checked:
                verdicts = {visit: best[*visit, label.casefold()][1] for visit in histories[HISTORY]}
                histories[VERIFIED] = {visit: int(own == YES) for visit, own in verdicts.items() if own in (YES, NO)}
            for place, known in histories.items():
                rows = ((site, *(known.get((site, first), "NA") for first in columns)) for site in sites)
                write_table(folder / place / f"{name}.csv", ("site", *columns.values()), rows, separator=",")


def periods(dates: Sequence[str], days: int) -> dict[str, str]:
    """For each of these sorted dates, the first of its period of so many days."""
    numbers = {date: datetime.date.fromisoformat(date).toordinal() for date in dates}
    return {
        date: datetime.date.fromordinal(number - (number - numbers[dates[0]]) % days).isoformat()
        for date, number in numbers.items()
    }


def _cell(place: Place, seconds: float) -> Cell:
    time = place.clock_time(seconds)
    return place.site, *((time.date().isoformat(), time.hour) if time else NO_TIME)
