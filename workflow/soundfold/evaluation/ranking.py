"""Metrics that need no threshold: average precision and PSDS, from the held-out scores of all folds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.progress import progress
from soundfold.core.recordings import Recording
from soundfold.core.spans import Span
from soundfold.inference.decisions import Rules, smoothed
from soundfold.metrics.measures import precision_recall
from soundfold.metrics.psds import SCENARIOS, Curve, Sweep, Track, psds
from soundfold.models.scores import open_scores
from soundfold.models.targets import reviewed_frames

POINTS_IN_A_CURVE = 100
VALUES_AT_ONCE = 2**25


class Ranking(NamedTuple):
    overall: dict[str, float]
    average_precision: dict[str, float]
    curves: dict[str, list[tuple[float, float]]]  # recall and precision


class Column(NamedTuple):
    """One class's smoothed scores in one recording."""

    recording: Recording
    clock: Clock
    scores: np.ndarray


def rank(
    kind: Kind,
    recordings: Sequence[Recording],
    scores: dict[str, list[Path]],
    rules: dict[str, Rules],
    classes: Sequence[str],
    scoring: Scoring,
) -> Ranking:
    """Average precision ranks clips, for events stretches of `segment_seconds`, and for segments frames."""
    ranking, index = Ranking({}, {}, {}), {label: number for number, label in enumerate(classes)}
    curves: dict[str, list[Curve | None]] = defaultdict(list)
    wanted = kind.foreground(classes)
    events = {(each.name, each.block): _known_events(each, index) for each in recordings if kind.detects_events}
    for label, columns in progress(_columns(kind, recordings, scores, rules, wanted), len(wanted), "classes ranked"):
        if not columns:
            continue
        truth, values = map(
            np.concatenate, zip(*(_items(kind, column, label, scoring) for column in columns), strict=True)
        )
        if truth.any():
            recall, precision = precision_recall(truth, values)
            ranking.average_precision[label] = float(precision @ np.diff(recall, prepend=0))
            shown = np.unique(np.searchsorted(recall, np.linspace(1e-9, 1, POINTS_IN_A_CURVE)))
            ranking.curves[label] = list(zip(recall[shown].tolist(), precision[shown].tolist(), strict=True))
        if tracks := [track for column in columns if events for track in _tracks(column, events)]:
            sweep = Sweep(tracks, index[label])
            for name, scenario in SCENARIOS.items():
                curves[name].append(sweep.curve(scenario))
    ranking.overall["average_precision"] = float(np.mean(list(ranking.average_precision.values()) or [np.nan]))
    ranking.overall.update({name: psds(own, SCENARIOS[name]) for name, own in curves.items()})
    return ranking


def _columns(
    kind: Kind,
    recordings: Sequence[Recording],
    scores: dict[str, list[Path]],
    rules: dict[str, Rules],
    wanted: Sequence[str],
) -> Iterator[tuple[str, list[Column]]]:
    """Class by class, with only as many in memory as fit."""
    frames = 100 * sum(recording.audio.seconds for recording in recordings)
    step = max(1, int(VALUES_AT_ONCE / frames)) if kind.timed else len(wanted)
    for start in range(0, len(wanted), step):
        columns: dict[str, list[Column]] = {label: [] for label in wanted[start : start + step]}
        for fold, paths in scores.items():
            for path in paths:
                _read(path, [recording for recording in recordings if recording.fold == fold], rules[fold], columns)
        yield from columns.items()


def _read(path: Path, recordings: list[Recording], rules: Rules, columns: dict[str, list[Column]]) -> None:
    with open_scores(path) as stored:
        layout = stored.layout
        rule_of = dict(zip(layout.classes, rules.by_class(layout.classes), strict=True))
        own = [(number, label, rule_of[label]) for number, label in enumerate(layout.classes) if label in columns]
        for recording in (each for each in recordings if own and each.audio in stored):
            values = stored.whole(recording.audio)
            if not layout.kind.timed:
                values = values.mean(axis=0, keepdims=True)
                if layout.log and layout.kind.exclusive:
                    values = scipy.special.log_softmax(values, axis=1)
            for number, label, rule in own:
                if recording.reviewed_for(label):
                    known = recording._replace(reviewed=recording.spans_for(label)) if recording.unsure else recording
                    columns[label].append(Column(known, layout.clock, smoothed(values[:, number], layout, rule)))


def _items(kind: Kind, column: Column, label: str, scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """Whether each item holds the class, and its score."""
    recording, clock, scores = column
    if not kind.timed:
        return np.array([any(event.label == label for event in recording.events)]), scores
    truth, reviewed = np.zeros(len(scores), bool), reviewed_frames(recording, clock, len(scores))
    for event in recording.events:
        if event.label == label:
            truth[slice(*(clock.touched if kind.detects_events else clock.centred)(*event[:2]))] = True
    if kind.exclusive or not reviewed.any():
        return truth[reviewed], scores[reviewed]
    centres = (np.flatnonzero(reviewed) + 0.5) * clock.hop / clock.rate + clock.time(0)
    segments = np.minimum(centres, recording.audio.seconds - 1e-6) // scoring.segment_seconds
    starts = np.flatnonzero(np.diff(segments, prepend=-1))
    return np.logical_or.reduceat(truth[reviewed], starts), np.maximum.reduceat(scores[reviewed], starts)


def _known_events(recording: Recording, index: dict[str, int]) -> np.ndarray:
    known = (event for event in recording.events if recording.reviewed_for(event.label))
    return np.array([(onset, offset, index[label]) for onset, offset, label in known]).reshape(-1, 3)


def _tracks(column: Column, known: Mapping[tuple[str, Span | None], np.ndarray]) -> Iterator[Track]:
    recording, clock, scores = column
    events = known[recording.name, recording.block]
    for span in recording.reviewed:
        first, stop = clock.touched(*span)
        if (stop := min(stop, len(scores))) > first:
            edges = np.arange(first, stop + 1) * clock.hop / clock.rate + clock.time(0)
            edges[0], edges[-1] = span
            inside = events[(events[:, 1] > span[0]) & (events[:, 0] < span[1])]
            inside[:, :2] = inside[:, :2].clip(*span)
            yield Track(scores[first:stop], edges, inside)
