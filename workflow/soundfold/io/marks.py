"""What any annotation file says, whatever its format."""

from typing import NamedTuple

from soundfold.core.errors import InputError


class Mark(NamedTuple):
    place: str  # the file and line, for messages
    file: str  # the audio file, or "" if the annotation file belongs to one recording
    onset: float
    offset: float  # infinite if it runs on past the end of its file
    label: str


class Annotation(NamedTuple):
    marks: list[Mark]
    files: dict[str, str]  # every audio file that it names, with or without marks, and where it first does
    covers: tuple[float, float] | None = None  # the time that it speaks of, if the format says


def checked(mark: Mark) -> Mark:
    """The mark, unless it starts before 0 or ends before it starts."""
    if mark.onset < 0:
        raise InputError(f"{mark.place}: the onset {mark.onset:g} is negative. Count seconds from the file's start.")
    if mark.offset < mark.onset:
        raise InputError(f"{mark.place}: the offset {mark.offset:g} is before the onset {mark.onset:g}. Correct one.")
    return mark
