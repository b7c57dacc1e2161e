"""What any annotation file says, whatever its format."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from soundfold.core.errors import InputError, NotInFile


class Mark(NamedTuple):
    place: str  # the file and line, for messages
    file: str  # the audio file, or "" if the annotation file belongs to one recording
    onset: float
    offset: float  # infinite if it runs on past the end of its file
    label: str
    confidence: float | None = None
    band: tuple[float, float] | None = None  # in Hz


class Annotation(NamedTuple):
    form: str  # the format, and where in it the labels were
    marks: list[Mark]
    files: dict[str, str]  # every audio file that it names, with or without marks, and where it first does
    covers: tuple[float, float] | None = None  # the time that it speaks of, if the format says
    classes: tuple[str, ...] | None = None  # those that it speaks of, likewise
    unsure: Sequence[Mark] = ()  # where it leaves open whether a class is there; without a label, any class
    detected: bool = False  # whether a detector wrote it
    sequence_times: bool = False  # whether its times may count on through a sequence of files


class Unrecognised(InputError):
    """A file that has the signature of no format."""


def checked(mark: Mark) -> Mark:
    """The mark, unless it starts before 0 or ends before it starts."""
    if not math.isfinite(mark.onset) or math.isnan(mark.offset):
        raise InputError(f"{mark.place}: {mark.onset} to {mark.offset} is no span of time. Correct it.")
    if mark.onset < 0:
        raise InputError(f"{mark.place}: the onset {mark.onset:g} is negative. Count seconds from the file's start.")
    if mark.offset < mark.onset:
        raise InputError(f"{mark.place}: the offset {mark.offset:g} is before the onset {mark.onset:g}. Correct one.")
    return mark


@contextmanager
def well_formed(path: object) -> Iterator[None]:
    """For reading XML and JSON, in which anything may be missing or of another type."""
    try:
        yield
    except (SyntaxError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path}: damaged or cut off ({error!r:.200}). Export it again.") from None


def files_of(marks: Sequence[Mark]) -> dict[str, str]:
    """The files that they name, and where each first is."""
    return {mark.file: mark.place for mark in reversed(marks) if mark.file}


def chosen_tier(names: Mapping[str, str], wanted: str | None, path: object, what: str = "tier") -> str:
    """The position of the tier with the name or position `wanted`, or of the only one. `names` go by position."""
    matches = [position for position, name in names.items() if wanted is None or name.strip() == wanted]
    if not matches and wanted and wanted in names:
        return wanted
    if len(matches) == 1:
        return matches[0]
    cause = f"{len(matches)} {what}s" if matches else f"no {what}"
    listed = ", ".join(f"{position} '{name}'" for position, name in names.items()) or "none"
    named = f" named '{wanted}'" if wanted else ""
    message = f"{path}: has {cause}{named}. Set data.tier (--tier) to a name or a position. It has: {listed}."
    raise (InputError if matches else NotInFile)(message)
