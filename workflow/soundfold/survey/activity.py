"""Detections and effort by site, date, hour and class; and detection histories for occupancy models."""

import datetime
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundfold.core.files import distinct_file_names
from soundfold.core.recordings import Found
from soundfold.io.tables import write_table
from soundfold.survey.places import Place

ACTIVITY, OCCASIONS, HISTORY = "activity.tsv", "occasions.tsv", "history"
NO_TIME = ("", -1)

Cell = tuple[str, str, int]  # site, date and hour


class Activity:
    """Sums, taken one recording at a time."""

    def __init__(self) -> None:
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
        rows = (
            (site, date, hour if date else "", label, self.counts[site, date, hour][label], own)
            for (site, date, hour), _, hours in self.cells()
            for label, own in hours.items()
        )
        write_table(folder / ACTIVITY, ("site", "date", "hour", "class", "detections", "effort_hours"), rows)
        if dates := sorted({date for site, date, _ in self._seconds if site and date}):
            self._write_histories(folder, classes, periods(dates, occasion_days))

    def _write_histories(self, folder: Path, classes: Sequence[str], occasion_of: dict[str, str]) -> None:
        effort, states = defaultdict[tuple[str, str], float](float), defaultdict[tuple[str, str], dict[str, int]](dict)
        for (site, date, hour), total, hours in self.cells():
            if site and date:
                visit = site, occasion_of[date]
                effort[visit] += total
                for label in hours:
                    states[visit][label] = int(states[visit].get(label) or self.counts[site, date, hour][label] > 0)
        sites = sorted({site for site, _ in effort})
        columns = {first: f"y.{number}" for number, first in enumerate(sorted(set(occasion_of.values())), 1)}
        visits = (
            (site, columns[first], first, effort[site, first]) for site, first in itertools.product(sites, columns)
        )
        write_table(folder / OCCASIONS, ("site", "occasion", "date", "effort_hours"), visits)
        for label, name in distinct_file_names(classes).items():
            rows = ((site, *(states[site, first].get(label, "NA") for first in columns)) for site in sites)
            write_table(folder / HISTORY / f"{name}.csv", ("site", *columns.values()), rows, separator=",")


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
