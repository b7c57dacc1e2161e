"""Choosing the detections that are most worth a listen, and writing them out for correction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from soundfold.config.survey import LabelFormat
from soundfold.core.spans import Span, intersection, parts_inside, union, without
from soundfold.core.turns import in_turns
from soundfold.data.sources.folder.corrections import REVIEWED
from soundfold.survey.outcome import Detector, Outcome
from soundfold.survey.outputs import write_labels

CONTEXT_SECONDS = 1.0
Choice = Literal["uncertain", "spread"]


class Candidate(NamedTuple):
    confidence: float
    name: str
    span: Span


def write_review(
    paths: Mapping[str, Path],
    outcomes: dict[str, Path],
    reviewed: Mapping[str, Sequence[Span]],
    *,
    form: LabelFormat,
    detector: Detector,
    count: int,
    choose: Choice,
) -> dict[Path, int]:
    """A label file at its path for each recording with a pick outside `reviewed`. Gives each file's spans."""
    by_class = defaultdict(list)
    for name, outcome in outcomes.items():
        for onset, offset, label, confidence in Outcome.read(outcome).detections:
            if not any(parts_inside(onset, offset, reviewed.get(name, ()))):
                by_class[label].append(Candidate(confidence, name, (onset, offset)))
    each = -(-count // max(1, len(by_class)))
    ordered = [_in_order(sorted(own), choose, each) for own in by_class.values()]
    picks = defaultdict(list)
    for pick in in_turns(ordered, count):
        picks[pick.name].append(pick.span)

    written = {}
    for name, spans in picks.items():
        seconds, found, *_ = Outcome.read(outcomes[name])
        open_time = without([(0.0, seconds)], reviewed.get(name, ()))
        around = intersection(
            ((onset - CONTEXT_SECONDS, offset + CONTEXT_SECONDS) for onset, offset in spans), open_time
        )
        # A span takes in whole whatever detection it touches, so that no event is judged by a part.
        windows = intersection(
            union([*around, *(each[:2] for each in found if any(parts_inside(*each[:2], around)))]), open_time
        )
        rows = [
            (*part, label, confidence)
            for onset, offset, label, confidence in found
            for part in parts_inside(onset, offset, windows)
        ]
        write_labels(
            paths[name],
            form,
            sorted([*((*window, REVIEWED, 1.0) for window in windows), *rows]),
            seconds=seconds,
            detector=detector,
        )
        written[paths[name]] = len(windows)
    return written


def _in_order(rising: list[Candidate], choose: Choice, wanted: int) -> list[Candidate]:
    """The least confident first, or first a sample that is even over the ranks."""
    if choose == "uncertain" or len(rising) <= wanted:
        return rising
    even = {(2 * index + 1) * len(rising) // (2 * wanted) for index in range(wanted)}
    return [rising[index] for index in sorted(range(len(rising)), key=lambda index: index not in even)]
