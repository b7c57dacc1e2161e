"""Recordings with their events: what every source of data yields, and all that later stages know of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from soundfold.core.digests import digest
from soundfold.core.kinds import TAGS, Kind
from soundfold.core.spans import Span, length, parts_inside, without

TRAIN, TEST = "train", "test"
EXAMPLE = 0  # the round of review that examples count as


class Event(NamedTuple):
    onset: float
    offset: float
    label: str


Found = tuple[float, float, str, float]  # a detection's onset, offset, label and confidence


class Answer(NamedTuple):
    """A listener's verdict on one class in one stretch."""

    file: str
    onset: float
    offset: float
    label: str
    verdict: str
    round: int = 1
    sample: str = ""  # describes the even sample that it belongs to, if any
    place: str = ""

    @property
    def span(self) -> Span:
        """The stretch that was heard."""
        return self.onset, self.offset


class Audio(NamedTuple):
    path: str
    digest: str
    seconds: float
    rate: int
    channel: int | None = None
    recipe: dict[str, Any] | None = None  # how to render it, if the workflow makes it
    start: float | None = None  # where it starts in the file, if it is only an excerpt
    of: str = ""  # and then the digest of the whole

    def excerpt(self, start: float, seconds: float) -> Audio:
        """A part of the file."""
        return self._replace(digest=digest(self.digest, start, seconds), seconds=seconds, start=start, of=self.digest)


class Recording(NamedTuple):
    """A file, or with time-block folds one block of it. A label without times is an event as long as the file."""

    name: str
    audio: Audio
    group: str
    fold: str
    events: tuple[Event, ...]
    reviewed: tuple[Span, ...]  # sorted and apart; outside them nothing is trained on or scored
    classes: tuple[str, ...] | None = None  # what it was reviewed for; None is every class
    block: Span | None = None
    sample: Literal["all", "kept", "drawn"] = "all"  # its frames in the leaky random-frame protocol
    unsure: tuple[Event, ...] = ()  # where it is left open whether one class is there
    weak: bool = False  # whether its events are tags, which say only that their class is somewhere in it
    round: int | None = None  # of review, if it was hand-picked

    @property
    def label(self) -> str:
        """A clip's one label."""
        return self.events[0].label

    @property
    def is_tested(self) -> bool:
        """Whether it is held out at some time, and has a reference."""
        return self.fold != TRAIN and bool(self.reviewed)

    @property
    def is_time_block(self) -> bool:
        """Whether its fold is a part of its file, rather than of whole groups."""
        return self.group.endswith(f"(block {self.fold})")

    @property
    def timed_events(self) -> tuple[Event, ...]:
        """Those that are no tags."""
        return () if self.weak else self.events

    def reviewed_for(self, label: str) -> bool:
        """Whether the lack of an event of this class means that there is none."""
        return self.classes is None or label in self.classes

    def spans_for(self, label: str) -> tuple[Span, ...]:
        """The reviewed spans, without those that are left open for this class."""
        holes = [event[:2] for event in self.unsure if event.label == label]
        return without(self.reviewed, holes) if holes else self.reviewed

    def seen_for(self, classes: Sequence[str]) -> Recording:
        """As a model of `classes` sees it."""
        return self._replace(
            events=tuple(event for event in self.events if event.label in classes),
            classes=tuple(filter(self.reviewed_for, classes)),
        )

    @classmethod
    def from_json(cls, values: list[Any]) -> Recording:
        """The inverse of writing it as a JSON list."""
        raw = cls(*values)
        return raw._replace(
            audio=Audio(*raw.audio),
            events=tuple(map(Event._make, raw.events)),
            reviewed=tuple((start, stop) for start, stop in raw.reviewed),
            classes=None if raw.classes is None else tuple(raw.classes),
            block=raw.block and (raw.block[0], raw.block[1]),
            unsure=tuple(map(Event._make, raw.unsure)),
        )


def whole(name: str, audio: Audio, events: Iterable[Event], *, group: str = "", fold: str = "") -> Recording:
    """A recording reviewed from start to end, for every class."""
    return Recording(name, audio, group or name, fold, tuple(events), ((0.0, audio.seconds),))


def as_tagged(recording: Recording) -> Recording:
    """With one tag for each class that its reviewed time holds."""
    labels = sorted({event.label for event in reviewed_events(recording.events, recording)})
    return recording._replace(events=tuple(Event(0.0, recording.audio.seconds, each) for each in labels), weak=True)


def scored_as(kind: Kind, tested: Sequence[Recording]) -> Kind:
    """The kind whose metrics `tested` can give. Events that nobody has timed are scored as tags."""
    untimed = any(each.weak for each in tested) and not any(each.timed_events for each in tested)
    return TAGS if untimed else kind


def classes_of(recordings: Iterable[Recording]) -> list[str]:
    """The labels that they have, in order."""
    return sorted({event.label for each in recordings for event in each.events})


def surest(found: Iterable[Found]) -> dict[str, Found]:
    """Each class's most confident detection."""
    return {each[2]: each for each in sorted(found, key=lambda each: each[3])}


def foremost(recordings: Sequence[Recording]) -> list[Recording]:
    """Those that are most like audio at large: all that were not hand-picked, or else all but the examples."""
    ordinary = [each for each in recordings if each.round is None]
    return ordinary or [each for each in recordings if each.round != EXAMPLE] or list(recordings)


def natural_order(name: str) -> tuple[int, str]:
    """Fold 10 comes after fold 9."""
    return len(name) if name.isdigit() else 0, name


class Catalogue(NamedTuple):
    dataset: str
    kind: Kind
    classes: tuple[str, ...]  # for segments, the background comes first
    recordings: list[Recording]
    notices: list[str]
    caveats: list[str]  # reasons to trust the scores less
    unlabelled: Sequence[Recording] = ()  # excerpts of other audio, to train on outside their folds
    accounts: Sequence[str] = ()  # what became of each file in a user's folder
    bands: Mapping[str, tuple[float, float]] = MappingProxyType({})  # the usual frequency limits of classes, in Hz
    answers: Sequence[Answer] = ()  # every verdict, with the path of its audio as its file

    @property
    def folds(self) -> list[str]:
        """The folds that are held out in turn."""
        names = {recording.fold for recording in self.recordings} - {TRAIN}
        return sorted(names, key=natural_order)


def reviewed_events(events: Iterable[Event], recording: Recording) -> list[Event]:
    """Cut to the reviewed spans and classes."""
    own = [event for event in events if recording.reviewed_for(event.label)]
    if recording.reviewed == ((0.0, recording.audio.seconds),) and not recording.unsure:
        return own
    spans = {label: recording.spans_for(label) for label in {event.label for event in own}}
    return [Event(*part, label) for onset, offset, label in own for part in parts_inside(onset, offset, spans[label])]


def class_seconds(recording: Recording, *, background: str | None = None) -> dict[str, float]:
    """The reviewed time of each class. A `background` gets the rest."""
    seconds: dict[str, float] = defaultdict(float)
    for onset, offset, label in reviewed_events(recording.events, recording):
        seconds[label] += offset - onset
    if background is not None:
        seconds[background] = max(0.0, length(recording.reviewed) - sum(seconds.values()))
    return dict(seconds)
