"""What a recorder wrote into a file's header: GUANO, or AudioMoth's comment."""

import contextlib
import datetime
import os
import re
import wave
from typing import Any, NamedTuple

import soundfile

from soundfold.config.survey import zone_of

COMMENT = re.compile(r"Recorded at (\S+ \S+) \((UTC[^)]*)\) (?:by AudioMoth (\w+)|during deployment)")
TRIGGER = re.compile(r"Amplitude threshold was|Frequency trigger")


class Stamp(NamedTuple):
    start: str = ""  # in ISO 8601, with its offset if it states one
    site: str = ""  # or the recorder's serial number
    broken_time: bool = False  # triggered or slowed, so that the file's time is not the clock's


def read_stamp(path: str) -> Stamp:
    """As much of it as the file has."""
    import guano

    fields: Any = {}
    comment, start = "", None
    with contextlib.suppress(ValueError, TypeError, EOFError, OSError, wave.Error):  # it reads PCM WAV alone
        fields = guano.GuanoFile(path)
    with contextlib.suppress(soundfile.LibsndfileError), soundfile.SoundFile(os.fsencode(path)) as file:
        comment = file.comment
    if moth := COMMENT.search(comment):
        with contextlib.suppress(ValueError):
            start = datetime.datetime.strptime(moth[1], "%H:%M:%S %d/%m/%Y").replace(tzinfo=zone_of(moth[2]))
    if not start and isinstance(fields.get("Timestamp"), datetime.datetime):
        start = fields.get("Timestamp")
    site = fields.get("Site Name") or fields.get("Serial") or (moth and moth[3]) or ""
    # The comment stays when a triggered file is expanded, and its name loses the T.
    triggered = bool(TRIGGER.search(comment)) and not re.search(r"\d{8}_\d{6}(_\d{3})?\.wav$", path, re.IGNORECASE)
    return Stamp(start.isoformat() if start else "", site, triggered or fields.get("TE", 1) != 1)
