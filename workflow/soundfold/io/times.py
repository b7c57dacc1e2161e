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
TICKS = {"s": 1, "ms": 1000, "min": 1 / 60, "100ns": 10**7}  # in a second
# ELAN's own forms come first. `t_min` and its like are onsets, and no minutes.
UNIT = re.compile(
    r"[\W_]+(?:in[\W_])?(?:(?P<s>(?:hh:)?mm:ss[.:a-z]*|ss\.msec|s|secs?|seconds?)|(?P<ms>ms|msecs?|millis(?:econds?)?)"
    r"|(?<!^[tx].)(?P<min>mins?|minutes))\W*$"
)


def without_unit(heading: str) -> tuple[str, str | None]:
    """A heading in lower case, and apart from it the unit of time that it ends in."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    unit = UNIT.search(words)
    return (words[: unit.start()], unit.lastgroup) if unit else (words, None)


def ticks_in_a_second(heading: str, unit: str | None) -> float:
    """By the heading's unit, else by `unit`, which may be a sample rate such as 44100Hz."""
    unit = without_unit(heading)[1] or unit or "s"
    return TICKS.get(unit) or float(unit.removesuffix("Hz"))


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

    def __call__(self, text: str, what: str, place: str, ticks: float = 1) -> float:
        """Plain numbers count `ticks` to a second."""
        seconds = _seconds(text)
        if seconds is None:
            shown = f"'{text[:40]}' is not a time" if text else "is empty"
            raise InputError(f"{place}: the {what} {shown}. Write seconds (62.5) or h:mm:ss (0:01:02.5).")
        # Small units are whole numbers as a rule, so there a mark before three digits needs another row's support.
        doubtful = self.decimal_marks or ticks > 1
        if doubtful and THOUSANDS_OR_DECIMALS.fullmatch(text) and text[-4] not in self.decimal_marks:
            raise InputError(
                f"{place}: the {what} '{text}' may be {seconds:g} or {seconds * 1000:g}, as no other row uses that "
                "decimal mark. Write all times with one decimal mark and no thousands separator."
            )
        return seconds if ticks == 1 or ":" in text or text[-1] == "s" else seconds / ticks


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
