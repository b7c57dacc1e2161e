"""Events within the part of a recording that was reviewed."""

from collections import defaultdict
from collections.abc import Iterable

from soundfold.data.catalogue import Event, Recording
from soundfold.data.spans import length, parts_inside


def reviewed_events(events: Iterable[Event], recording: Recording) -> list[Event]:
    """Cut to the reviewed spans and classes."""
    own = [event for event in events if recording.reviewed_for(event.label)]
    if recording.reviewed == ((0.0, recording.audio.seconds),):
        return own
    return [
        Event(*part, label) for onset, offset, label in own for part in parts_inside(onset, offset, recording.reviewed)
    ]


def class_seconds(recording: Recording, *, background: str | None = None) -> dict[str, float]:
    """The reviewed time of each class. A `background` gets the rest."""
    seconds: dict[str, float] = defaultdict(float)
    for onset, offset, label in reviewed_events(recording.events, recording):
        seconds[label] += offset - onset
    if background is not None:
        seconds[background] = max(0.0, length(recording.reviewed) - sum(seconds.values()))
    return dict(seconds)
