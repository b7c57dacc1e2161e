"""survey.html: what was where and when."""

import contextlib
import datetime
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from soundfold.config.survey import Survey
from soundfold.core.answers import NO
from soundfold.core.errors import InputError
from soundfold.core.recordings import Audio, Found, surest
from soundfold.evaluation.report.excerpts import Excerpt, excerpt
from soundfold.evaluation.report.templates import rendered
from soundfold.io.audio import sample_rate
from soundfold.survey.activity import Activity, periods
from soundfold.survey.outcome import Analysed, Outcome
from soundfold.survey.places import Place
from soundfold.survey.precision import Precision

TEMPLATE = "survey/page.html"
BEST_OF_A_CLASS, MOST_EXCERPTS = 3, 120
MOST_SITES, MOST_CLASSES_OF_A_SITE, MOST_PERIODS, MOST_FILES = 50, 12, 24, 30
UNLIKE = 1.5  # deviations. Frames of the training audio lie at 1 on average, and the means of its files well within


class Example(NamedTuple):
    confidence: float
    name: str
    detection: Found
    place: Place
    audio: Audio
    verdict: str


class Highlights:
    """What the page shows of single recordings, gathered one at a time."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.each = max(1, min(BEST_OF_A_CLASS, MOST_EXCERPTS // max(1, len(classes))))
        self.best: dict[str, list[Example]] = {label: [] for label in classes}
        self.files = Counter[str]()  # by site
        self.unlike: list[tuple[float, str, int]] = []
        self.problems: list[tuple[str, str]] = []

    def add(
        self,
        name: str,
        recording: Analysed,
        outcome: Outcome,
        place: Place,
        found: Sequence[Found],
        verdicts: Sequence[str],
    ) -> None:
        """A recording offers its best detection of each class, of those that nobody has rejected."""
        audio = Audio(recording.path, "", outcome.seconds, 0, recording.detector.channel)
        verdict_of = dict(zip(found, verdicts, strict=True))
        for label, best in surest(each for each in found if verdict_of[each] != NO).items():
            rivals = [*self.best[label], Example(best[3], name, best, place, audio, verdict_of[best])]
            self.best[label] = heapq.nlargest(self.each, rivals, key=lambda each: each.confidence)
        self.files[place.site] += not outcome.failed
        self.unlike += [(outcome.distance, name, len(found))] if outcome.distance > UNLIKE else []
        self.problems += [(name, outcome.problem.replace(recording.path or name, name))] if outcome.problem else []


class Grid:
    """One site's effort and detections, by hour or by date."""

    def __init__(self) -> None:
        self.hours: dict[object, float] = defaultdict(float)
        self.heard: dict[tuple[str, object], float] = defaultdict(float)
        self.counts = Counter[tuple[str, object]]()

    def add(self, column: object, total: float, hours: dict[str, float], counts: Counter[str]) -> None:
        """One hour of one day."""
        self.hours[column] += total
        for label, own in hours.items():
            self.heard[label, column] += own
            self.counts[label, column] += counts[label]

    def rates(self, label: str, columns: Sequence[object]) -> list[float | None]:
        """Detections an hour; None where nothing was recorded."""
        return [self.counts[label, each] / own if (own := self.heard.get((label, each))) else None for each in columns]


class Site:
    def __init__(self) -> None:
        self.hours, self.dates, self.counts = 0.0, set[str](), Counter[str]()
        self.by_hour, self.by_date = Grid(), Grid()


def write_page(
    path: Path,
    totals: str,
    activity: Activity,
    highlights: Highlights,
    notes: Sequence[str],
    settings: Survey,
    precisions: Sequence[Precision],
) -> None:
    """One file that opens offline."""
    cells, sites = list(activity.cells()), defaultdict[str, Site](Site)
    dates = sorted({date for (_, date, _), *_ in cells if date})
    span = (datetime.date.fromisoformat(dates[-1]) - datetime.date.fromisoformat(dates[0])).days + 1 if dates else 0
    days = max(1, -(-span // MOST_PERIODS))
    period_of = periods(dates, days)
    for cell, total, hours in cells:
        (name, date, hour), counts = cell, activity.counts[cell]
        site = sites[name]
        site.hours += total
        site.counts.update(counts)
        if date:
            site.dates.add(date)
            site.by_hour.add(hour, total, hours, counts)
            site.by_date.add(period_of[date], total, hours, counts)
    first = datetime.date.fromisoformat(dates[0]) if dates else datetime.date.min
    counts = sum((site.counts for site in sites.values()), Counter[str]())
    html = rendered(
        TEMPLATE,
        totals=totals,
        notes=notes,
        settings=settings,
        sites=dict(sites),
        counts=counts,
        spread=Counter(label for site in sites.values() for label in +site.counts),
        highlights=highlights,
        verdicts=sum(activity.verdicts.values(), Counter[tuple[str, str]]()) if activity.checked else None,
        precisions=precisions,
        days=days,
        periods=[(first + datetime.timedelta(day)).isoformat() for day in range(0, span, days)],
        examples={
            label: list(_with_excerpts(highlights.best[label], settings.audio))
            for label, _ in counts.most_common(MOST_EXCERPTS)
        },
        most={"sites": MOST_SITES, "classes": MOST_CLASSES_OF_A_SITE, "files": MOST_FILES},
    )
    path.write_text(html, encoding="utf-8")


def _with_excerpts(examples: Sequence[Example], with_clips: bool) -> Iterator[tuple[Example, Excerpt | None]]:
    for each in examples:
        shown = None
        with contextlib.suppress(InputError):  # its memory card may have been taken out
            audio = each.audio._replace(rate=sample_rate(each.audio.path))
            shown = excerpt(audio, each.detection[:2], with_clip=with_clips)
        yield each, shown
