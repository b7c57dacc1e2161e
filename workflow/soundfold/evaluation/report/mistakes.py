"""Finding a system's worst misses, false alarms and confusions."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from soundfold.config.task import Scoring
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Event, Found, Recording, reviewed_events, surest
from soundfold.core.spans import Span, intersection, parts_inside, union, without
from soundfold.core.turns import in_turns
from soundfold.io.tables import as_events
from soundfold.metrics.counts import EventList
from soundfold.metrics.events import match_events

MISS, FALSE_ALARM, CONFUSION = "Misses", "False alarms", "Confusions"


class Mistake(NamedTuple):
    sort: str
    recording: Recording
    span: Span
    reference: str
    predicted: str
    confidence: float | None
    severity: tuple[float, ...]


def worst_mistakes(
    kind: Kind,
    recordings: Sequence[Recording],
    found: Sequence[Sequence[Found]],
    classes: Sequence[str],
    scoring: Scoring,
    count: int,
) -> dict[str, list[Mistake]]:
    """Of each sort. Classes take turns, so that one bad class does not fill the page."""
    if kind.detects_events:
        timed = [row for row, each in enumerate(recordings) if not each.weak]
        mistakes = _of_events([recordings[row] for row in timed], [found[row] for row in timed], classes, scoring)
    elif kind.has_tags:
        mistakes = itertools.chain.from_iterable(map(_of_tags, recordings, found, strict=True))
    else:
        background = kind.background(classes)
        mistakes = (
            each
            for recording, own in zip(recordings, found, strict=True)
            for each in _of_labels(recording, own, background)
        )
    piles: dict[str, dict[tuple[str, str], list[Mistake]]] = {
        sort: defaultdict(list) for sort in (MISS, FALSE_ALARM, CONFUSION)
    }
    for mistake in sorted(mistakes, key=lambda mistake: mistake.severity, reverse=True):
        piles[mistake.sort][mistake.reference, mistake.predicted].append(mistake)
    return {sort: worst for sort, own in piles.items() if (worst := in_turns(own.values(), count))}


def _of_tags(recording: Recording, found: Sequence[Found]) -> Iterator[Mistake]:
    """A miss is the plainer, the fewer other tags its file has."""
    tags = {event.label for event in reviewed_events(recording.events, recording)}
    best = surest(found)
    for label in sorted(tags - best.keys()):
        yield Mistake(MISS, recording, recording.reviewed[0], label, "", None, (-len(tags),))
    for onset, offset, label, confidence in best.values():
        if label not in tags:
            reference = ", ".join(sorted(tags))
            yield Mistake(FALSE_ALARM, recording, (onset, offset), reference, label, confidence, (confidence,))


def _of_labels(recording: Recording, found: Sequence[Found], background: str | None) -> Iterator[Mistake]:
    """Stretches with the wrong one of exclusive labels. The longest is the worst; for clips, the most confident."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for onset, offset, label in recording.events:
        spans[label].append((onset, offset))
    truth = {label: intersection(own, recording.reviewed) for label, own in spans.items()}
    guesses: list[tuple[float, float, str, float | None]] = list(found)
    if background:
        truth[background] = without(recording.reviewed, (event[:2] for event in recording.events))
        guesses += [(*gap, background, None) for gap in without(recording.reviewed, (each[:2] for each in found))]
    for onset, offset, predicted, confidence in guesses:
        for reference in sorted(truth.keys() - {predicted}):
            sort = MISS if predicted == background else FALSE_ALARM if reference == background else CONFUSION
            for span in parts_inside(onset, offset, truth[reference]):
                yield Mistake(
                    sort,
                    recording,
                    span,
                    reference,
                    predicted,
                    confidence,
                    (span[1] - span[0] if background else confidence or 0,),
                )


def _of_events(
    recordings: Sequence[Recording], found: Sequence[Sequence[Found]], classes: Sequence[str], scoring: Scoring
) -> Iterator[Mistake]:
    """Events without a match. One that overlaps nothing of its class is worse than one that is only mistimed."""
    references = [reviewed_events(each.events, each) for each in recordings]
    detections = [
        [
            (*event, detection[3])
            for detection, whole in zip(own, as_events(own), strict=True)
            for event in reviewed_events([whole], each)
        ]
        for each, own in zip(recordings, found, strict=True)
    ]
    lists = EventList.of(references, classes), EventList.of(list(map(as_events, detections)), classes)
    partners = match_events(*lists, scoring).tolist()
    matched, next_partner, index = set(partners), iter(partners), itertools.count()
    for recording, true, own in zip(recordings, references, detections, strict=True):
        missed = [event for event in true if next(next_partner) < 0]
        spare = [detection for detection in own if next(index) not in matched]
        true_spans, found_spans, missed_spans = (_spans_by_label(events) for events in (true, as_events(own), missed))
        for onset, offset, label in missed:
            near = _touches(onset, offset, found_spans.get(label, ()))
            yield Mistake(
                MISS,
                recording,
                (onset, offset),
                label,
                f"{label}, mistimed" if near else "",
                None,
                (not near, offset - onset),
            )
        for onset, offset, label, confidence in spare:
            near = _touches(onset, offset, true_spans.get(label, ()))
            rival = next(
                (other for other, spans in missed_spans.items() if not near and _touches(onset, offset, spans)), ""
            )
            reference = f"{label}, mistimed" if near else rival
            yield Mistake(
                CONFUSION if rival else FALSE_ALARM,
                recording,
                (onset, offset),
                reference,
                label,
                confidence,
                (not near, confidence),
            )


def _spans_by_label(events: Sequence[Event]) -> dict[str, tuple[Span, ...]]:
    spans = defaultdict(list)
    for onset, offset, label in events:
        spans[label].append((onset, offset))
    return {label: union(own) for label, own in spans.items()}


def _touches(onset: float, offset: float, spans: Sequence[Span]) -> bool:
    return next(parts_inside(onset, offset, spans), None) is not None
