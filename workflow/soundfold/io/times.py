"""Times as people type them."""

import re
from collections.abc import Iterable

from soundfold.core.errors import InputError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", re.ASCII)
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]?\d(?:[.,]\d*)?)", re.ASCII)
GROUPED = re.compile(
    r"\d{1,3}(?P<mark>[,. '\u2019\u00a0\u202f])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?", re.ASCII
)
THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
LONGEST_TIME_TEXT = 64


def is_time(text: str) -> bool:
    """Whether a cell can be read as a time."""
    return _seconds(text) is not None


class TimeReader:
    """Reads the times of one file, whose other values show whether 1,250 is a little over 1 or over 1,000."""

    def __init__(self, texts: Iterable[str]) -> None:
        plain = (text for text in texts if not THOUSANDS_OR_DECIMALS.fullmatch(text))
        self.decimal_marks = {
            "," if text.rfind(",") > text.rfind(".") else "." for text in plain if "," in text or "." in text
        }

    def __call__(self, text: str, what: str, place: str) -> float:
        seconds = _seconds(text)
        if seconds is None:
            shown = f"'{text[:40]}' is not a time" if text else "is empty"
            raise InputError(f"{place}: the {what} {shown}. Write seconds (62.5) or h:mm:ss (0:01:02.5).")
        if self.decimal_marks and THOUSANDS_OR_DECIMALS.fullmatch(text) and text[-4] not in self.decimal_marks:
            raise InputError(
                f"{place}: the {what} '{text}' may be {seconds:g} or {seconds * 1000:g} seconds, as other rows use "
                "another decimal mark. Write all times with one decimal mark and no thousands separator."
            )
        return seconds


def _seconds(text: str) -> float | None:
    if len(text) > LONGEST_TIME_TEXT:
        return None
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    text = text.replace("\u2212", "-").removesuffix("s").rstrip()
    if NUMBER.fullmatch(text):
        return float(text.replace(",", ".")) + 0.0
    if clock := CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if grouped := GROUPED.fullmatch(text):
        return float(text.replace(grouped["mark"], "").replace(",", "."))
    return None
