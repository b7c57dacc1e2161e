"""Praat TextGrids. Praat reads the numbers and quoted texts in order and skips all else, and so do we."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from soundfold.core.errors import InputError
from soundfold.core.files import atomic, read_text
from soundfold.io.annotations.marks import Annotation, Mark, checked, chosen_tier

TOKEN = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|![^\n]*|[^\s=]+')
NUMBER = re.compile(r"[+-]?\d{1,20}(\.\d*)?([eE][+-]?\d{1,2})?", re.ASCII)


class Tier(NamedTuple):
    name: str
    start: float
    end: float
    intervals: list[Mark] | None  # None for a tier of points


def read_tiers(path: Path) -> list[Tier]:
    """All tiers of a TextGrid in Praat's long or short text form. A cut-off file is refused."""
    values = _Values(path, read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    if not values.text().startswith("ooTextFile") or values.text() != "TextGrid":
        raise InputError(f"{path}: not a TextGrid in text form. In Praat, use 'Save as text file'.")
    values.number(), values.number()
    tiers = []
    for _ in range(int(values.number())):
        kind, name, start, end, size = values.text(), values.text(), values.number(), values.number(), values.number()
        intervals = []
        for _ in range(int(size)):
            onset, place = values.number(), values.place
            offset = values.number() if kind == "IntervalTier" else onset
            intervals.append(Mark(place, "", onset, offset, values.text()))
        tiers.append(Tier(name, start, end, intervals if kind == "IntervalTier" else None))
    values.finish()
    return tiers


def read_textgrid(path: Path, tier: str | None) -> Annotation:
    """The non-blank intervals of one tier, chosen by name or by position from 1."""
    tiers = enumerate(_with_overflow(read_tiers(path)), 1)
    usable = {str(number): each for number, each in tiers if each.intervals is not None}
    chosen = usable[chosen_tier({number: each.name for number, each in usable.items()}, tier, path, "interval tier")]
    marks = [checked(mark._replace(label=mark.label.strip())) for mark in chosen.intervals or [] if mark.label.strip()]
    return Annotation(f"TextGrid, tier '{chosen.name}'", marks, {}, (chosen.start, chosen.end))


def write_textgrid(
    path: Path, events: Iterable[tuple[float, float, str]], *, seconds: float, tier: str = "events"
) -> None:
    """Intervals of one tier cannot overlap, so overlapping events go on to further tiers."""
    lanes: list[list[tuple[float, float, str]]] = [[]]
    for event in sorted(events):
        free = next((lane for lane in lanes if not lane or lane[-1][1] <= event[0]), None)
        if free is None:
            lanes.append(free := [])
        free.append(event)
        seconds = max(seconds, event[1])
    with atomic(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        file.writelines(_long_form(lanes, seconds, tier))


def _long_form(lanes: list[list[tuple[float, float, str]]], seconds: float, tier: str) -> Iterator[str]:
    yield f'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = {seconds}\n'
    yield f"tiers? <exists>\nsize = {len(lanes)}\nitem []:\n"
    for number, lane in enumerate(lanes, 1):
        name = tier if number == 1 else f"{tier} +{number}"
        yield (
            f"    item [{number}]:\n"
            '        class = "IntervalTier"\n'
            f"        name = {_quoted(name)}\n"
            "        xmin = 0\n"
            f"        xmax = {seconds}\n"
            f"        intervals: size = {sum(1 for _ in _with_blanks(lane, seconds))}\n"
        )
        for index, (onset, offset, label) in enumerate(_with_blanks(lane, seconds), 1):
            yield (
                f"        intervals [{index}]:\n"
                f"            xmin = {onset}\n"
                f"            xmax = {offset}\n"
                f"            text = {_quoted(label)}\n"
            )


def _with_overflow(tiers: list[Tier]) -> Iterator[Tier]:
    """A tier `x +2` holds what overlapped on `x`, and counts as part of it."""
    extra: dict[str, list[Mark]] = {tier.name: [] for tier in tiers}
    bases = [re.sub(r" \+\d+$", "", tier.name) for tier in tiers]
    overflows = [base != tier.name and base in extra for tier, base in zip(tiers, bases, strict=True)]
    for tier, base, overflow in zip(tiers, bases, overflows, strict=True):
        if overflow:
            extra[base] += tier.intervals or []
    for tier, overflow in zip(tiers, overflows, strict=True):
        yield tier._replace(intervals=None if overflow or tier.intervals is None else tier.intervals + extra[tier.name])


def _with_blanks(events: list[tuple[float, float, str]], seconds: float) -> Iterator[tuple[float, float, str]]:
    reached = 0.0
    for onset, offset, label in events:
        if onset > reached:
            yield reached, onset, ""
        yield onset, offset, label
        reached = offset
    if reached < seconds:
        yield reached, seconds, ""


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class _Values:
    def __init__(self, path: Path, content: str) -> None:
        self.path, self.content, self.line, self.position = path, content, 1, 0
        self.tokens = (token for token in TOKEN.finditer(content) if token[0][0] in '"+-.0123456789')

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    def number(self) -> float:
        return float(self._next("a number", NUMBER)) + 0.0

    def text(self) -> str:
        return self._next("a quoted text", re.compile(r'".*"', re.DOTALL))[1:-1].replace('""', '"')

    def finish(self) -> None:
        if next(self.tokens, None):
            raise InputError(f"{self.place}: more follows than the sizes announce. Save it again from Praat.")

    def _next(self, expected: str, form: re.Pattern[str]) -> str:
        token = next(self.tokens, None)
        if token is None:
            raise InputError(f"{self.place}: the TextGrid is cut off or not text. In Praat, use 'Save as text file'.")
        self.line += self.content.count("\n", self.position, token.start())
        self.position = token.start()
        if not form.fullmatch(token[0]):
            raise InputError(f"{self.place}: expected {expected}, not {token[0][:40]}. Save it again from Praat.")
        return token[0]
