"""Settings of what is made of new recordings, once they are analysed."""

import datetime
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from soundfold.config.base import Count, Pattern, Seconds, Settings, explained
from soundfold.core.errors import InputError, unknown

LabelFormat = Literal["tsv", "raven", "audacity", "textgrid"]
ReviewFormat = Literal["page", "raven", "audacity", "textgrid"]
Confidence = Annotated[float, Field(ge=0, le=1)]
Thresholds = float | Mapping[str, float] | None


def zone_of(name: str) -> datetime.tzinfo:
    """From a name such as Europe/Paris, UTC or UTC-3:30."""
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?", name, re.IGNORECASE):
        ahead = datetime.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return datetime.timezone(-ahead if offset[1] == "-" else ahead)
    try:
        return datetime.UTC if name.upper() in ("UTC", "GMT", "Z") else zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"expected a time zone such as Europe/Paris, UTC or UTC+2, not '{name}'.") from None


def _checked_zone(name: str) -> str:
    zone_of(name)
    return name


Zone = Annotated[str, AfterValidator(_checked_zone)]


class Cutoffs(Settings):
    """Which detections count. Without a threshold, a class keeps the model's own."""

    threshold: Confidence | None = None
    thresholds: dict[str, Confidence] = Field(default_factory=dict)
    bouts: Seconds | None = None  # the widest gap within one

    @classmethod
    def of(cls, threshold: Thresholds) -> Cutoffs:
        """From one threshold for all classes, or one for each of some."""
        with explained("threshold"):
            return cls(thresholds=dict(threshold)) if isinstance(threshold, Mapping) else cls(threshold=threshold)

    def check(self, classes: Sequence[str]) -> None:
        """Refuse a threshold for a class that there is not."""
        if wrong := [label for label in self.thresholds if label not in classes]:
            raise InputError(*(f"threshold: {unknown('class', label, classes)}" for label in wrong))


class Survey(Cutoffs):
    """And where and when the recordings were made."""

    site_pattern: Pattern | None = None
    time_format: str | None = None
    time_zone: Zone | None = None
    clock_zone: Zone | None = None
    occasion_days: Annotated[int, Field(ge=1, le=366)] = 1
    audio: bool = True

    @field_validator("time_format")
    @classmethod
    def check_format(cls, form: str | None) -> str | None:
        """Refuse one that cannot give a date and an hour."""
        codes = re.findall("%(.?)", form or "")
        dated = {"Y", "y"} & set(codes) and ("j" in codes or {"m", "d"} <= set(codes)) and "H" in codes
        if form is not None and not (dated and set(codes) <= set("YymdjHMS") and len(set(codes)) == len(codes)):
            raise ValueError("expected a date and time made of %Y or %y, %m and %d or %j, %H, %M and %S.")
        return form


class Predict(Survey):
    """New recordings to search with the model trained on all the data."""

    root: Path
    format: LabelFormat = "tsv"


class Picking(Settings):
    """Which detections a round of review takes."""

    choose: Literal["best", "uncertain", "spread", "visits"] | None = None
    count: Count | None = None
    classes: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()  # each is a day, or the first and the last with .. between them
    by: tuple[Literal["site", "date"], ...] = ()

    @field_validator("dates")
    @classmethod
    def check_dates(cls, dates: tuple[str, ...]) -> tuple[str, ...]:
        """Spell them as the tables do."""
        try:
            days = [
                [datetime.date.fromisoformat(day.strip()).isoformat() for day in own.split("..", 1)] for own in dates
            ]
        except ValueError:
            raise ValueError("expected a date such as 2026-04-12, or a range such as 2026-04-12..2026-04-30.") from None
        return tuple("..".join(sorted(own)) for own in days)

    @property
    def most(self) -> int:
        """How many."""
        return self.count or (200 if self.choose == "visits" else 50)

    @property
    def scope(self) -> str:
        """In words, the detections that it chooses from."""
        return ", ".join([*self.sites, *self.dates]) or "all sites and dates"

    def takes(self, label: str, date: str) -> bool:
        """Whether a detection's class and date are among those asked for."""
        in_time = not self.dates or any(own[:10] <= date <= own[-10:] for own in self.dates)
        return in_time and (not self.classes or label in self.classes)
