"""Where and when each recording was made."""

import contextlib
import datetime
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from soundfold.config.survey import Survey, zone_of
from soundfold.core.errors import some
from soundfold.data.sources.folder.pairing import ROLE
from soundfold.io.listing import as_text, captured
from soundfold.io.recorders import Stamp

# As AudioMoth, Song Meter, Swift and BAR write it, also with the date in the folder; and as SoundTrap does.
USUAL_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_]?(\d\d)[-_]?(\d\d)[-_T$/ ]{0,2}(\d\d)[-_:.h]?(\d\d)[-_:.m]?(\d\d)(?!\d)"
    r"(?P<zone>Z(?![a-zA-Z])|_?UTC|[+-][01]\d[034][05](?![\d-]))?"
)
SOUNDTRAP_TIME = re.compile(r"(?<=\d\.)\d{12}(?=\.\w+$)")
TRIGGERED = re.compile(r"\d{8}_\d{6}T\.wav$", re.IGNORECASE)
DATE_FOLDER = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}|\d\d[-_.]\d\d[-_.]\d{2,4}")
NOTES = {
    "header": "{} file(s) take their time from the recorder's header.",
    "name": "{} file(s) take their time from their name.",
    "unzoned": "{} file(s) state no time zone, so their times are the recorder's own, with no offset. If you know it, "
    "give --time-zone.",
    "unclear": "{} file(s) have a time that the change of the clocks makes ambiguous or impossible, and so no start: "
    "{names}. Give the recorder's fixed offset in --clock-zone.",
    "untimed": "{} file(s) have no start time, and so no date or hour: {names}. If their names hold one, give "
    "--time-format.",
    "broken": "{} file(s) are triggered or slowed, so their detections have no clock time, date or hour: {names}. "
    "Expand them with the recorder's software.",
    "unmatched": "{} file(s) do not match the site pattern, and have no site: {names}.",
}


class Place(NamedTuple):
    site: str
    start: datetime.datetime | None
    broken_time: bool

    def clock_time(self, seconds: float) -> datetime.datetime | None:
        """Of a moment in the file."""
        if self.start is None or self.broken_time:
            return None
        later = datetime.timedelta(seconds=seconds)
        if self.start.tzinfo is None:
            return self.start + later
        return (self.start.astimezone(datetime.UTC) + later).astimezone(self.start.tzinfo)

    def date(self, seconds: float) -> str:
        """Of a moment in the file, in ISO 8601, or a blank."""
        return time.date().isoformat() if (time := self.clock_time(seconds)) else ""


def has_broken_time(name: str, stamp: Stamp) -> bool:
    """Whether a recording is triggered or slowed, so that a moment in it has no clock time."""
    return stamp.broken_time or bool(TRIGGERED.search(name))


class Placer:
    """Places one recording after another, and keeps account of how."""

    def __init__(self, names: Collection[str], settings: Survey) -> None:
        self.settings, self.in_folders = settings, any(map(_site_folders, names))
        self.shown = zone_of(settings.time_zone) if settings.time_zone else None
        self.clock = zone_of(settings.clock_zone) if settings.clock_zone else self.shown
        self._files: dict[str, list[str]] = defaultdict(list)  # by the key in NOTES
        self._offsets: set[str] = set()

    def place(self, name: str, path: str, stamp: Stamp) -> Place:
        """`name` is the recording's in the tables."""
        named, prefix = self._in_name(name)
        stated = datetime.datetime.fromisoformat(stamp.start) if stamp.start else None
        # A header with a zone says more than a name, unless somebody has said how to read the names.
        start = (named or stated) if self.settings.time_format or not (stated and stated.tzinfo) else stated
        self._files["untimed" if not start else "header" if start is stated else "name"].append(name)
        if broken := has_broken_time(name, stamp):
            self._files["broken"].append(name)
        return Place(self._site(name, path, prefix or stamp.site), start and self._zoned(start, name), broken)

    def notes(self) -> Iterator[str]:
        """Where the times came from, and what is amiss."""
        if self._offsets:
            yield f"Times are in {self.settings.time_zone or some(sorted(self._offsets))}."
        for key, note in NOTES.items():
            if names := self._files[key]:
                yield note.format(f"{len(names):,}", names=some(names, 3))

    def _in_name(self, name: str) -> tuple[datetime.datetime | None, str]:
        """The time, and what stands before it in the file's own name."""
        form = self.settings.time_format
        if form:
            digits = {"Y": r"\d{4}", "j": r"\d{3}"}
            found = re.search(re.sub("%(.)", lambda code: digits.get(code[1], r"\d\d"), re.escape(form)), name)
        else:
            found = USUAL_TIME.search(name, name.rfind("/") + 1) or USUAL_TIME.search(name)
            found, form = (found, None) if found else (SOUNDTRAP_TIME.search(name), "%y%m%d%H%M%S")
        if found:
            prefix = name[name.rfind("/") + 1 : found.start()].strip("-_. ")
            with contextlib.suppress(ValueError):
                if form:
                    return datetime.datetime.strptime(found[0], form), prefix
                zone = zone_of(found["zone"].lstrip("_")) if found["zone"] else None
                time = datetime.datetime.strptime("".join(found.groups()[:6]), "%Y%m%d%H%M%S")
                return time.replace(tzinfo=zone), prefix
        return None, ""

    def _zoned(self, start: datetime.datetime, name: str) -> datetime.datetime | None:
        if start.tzinfo is None:
            if self.clock is None:
                self._files["unzoned"].append(name)
                return start
            start = start.replace(tzinfo=self.clock)
            if start.utcoffset() != start.replace(fold=1).utcoffset():
                self._files["unclear"].append(name)
                return None
        start = start.astimezone(self.shown) if self.shown else start
        self._offsets.add(str(start.tzinfo))
        return start

    def _site(self, name: str, path: str, recorder: str) -> str:
        if pattern := self.settings.site_pattern:
            if (site := captured(pattern, name)) is None:
                self._files["unmatched"].append(name)
            return site or ""
        # The folder that was named in the call is no part of the names.
        above = "".join(_site_folders(as_text(Path(path).as_posix()))[-1:])
        return "/".join(_site_folders(name)) or (above if self.in_folders else recorder or above)


def _site_folders(name: str) -> list[str]:
    return [
        each for each in name.split("/")[:-1] if not (ROLE.fullmatch(each.casefold()) or DATE_FOLDER.fullmatch(each))
    ]
