"""Metrics that need no threshold: average precision and PSDS, from the held-out scores of all folds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Recording
from soundfold.decisions import smoothed
from soundfold.features.clock import Clock
from soundfold.metrics.psds import SCENARIOS, Curve, Sweep, Track, psds
from soundfold.models.reviewed import reviewed_frames
from soundfold.models.rules import Rules
from soundfold.models.score_files import open_scores
from soundfold.progress import progress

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
    wanted = classes[kind == "segments" :]
    events = {id(recording): _known_events(recording, index) for recording in recordings if kind == "events"}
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
        if events and (tracks := [track for each in columns for track in _tracks(each, events[id(each.recording)])]):
            sweep = Sweep(tracks, index[label])
            for name, scenario in SCENARIOS.items():
                curves[name].append(sweep.curve(scenario))
    ranking.overall["average_precision"] = float(np.mean(list(ranking.average_precision.values()) or [np.nan]))
    ranking.overall.update({name: psds(own, SCENARIOS[name]) for name, own in curves.items()})
    return ranking


def precision_recall(truth: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision as the threshold falls past each value of a true item."""
    positives = np.sort(values[truth])
    levels = np.unique(positives)[::-1]
    hits = len(positives) - np.searchsorted(positives, levels)
    return hits / len(positives), hits / (len(values) - np.searchsorted(np.sort(values), levels))


def _columns(
    kind: Kind,
    recordings: Sequence[Recording],
    scores: dict[str, list[Path]],
    rules: dict[str, Rules],
    wanted: Sequence[str],
) -> Iterator[tuple[str, list[Column]]]:
    """Class by class, with only as many in memory as fit."""
    frames = 100 * sum(recording.audio.seconds for recording in recordings)
    step = len(wanted) if kind == "clips" else max(1, int(VALUES_AT_ONCE / frames))
    for start in range(0, len(wanted), step):
        columns: dict[str, list[Column]] = {label: [] for label in wanted[start : start + step]}
        for fold, paths in scores.items():
            for path in paths:
                _read(path, [recording for recording in recordings if recording.fold == fold], rules[fold], columns)
        yield from columns.items()


def _read(path: Path, recordings: list[Recording], rules: Rules, columns: dict[str, list[Column]]) -> None:
    with open_scores(path) as stored:
        scale = stored.scale
        own = [
            (*entry, rule)
            for entry, rule in zip(enumerate(scale.classes), rules.by_class(scale.classes), strict=True)
            if entry[1] in columns
        ]
        for recording in (each for each in recordings if own and each.audio in stored):
            values = stored.whole(recording.audio)
            if scale.kind == "clips":
                values = values.mean(axis=0, keepdims=True)
                values -= values.max() if scale.log else 0
                values -= np.log(np.exp(values).sum()) if scale.log else 0
            for number, label, rule in own:
                if recording.reviewed_for(label):
                    columns[label].append(Column(recording, scale.clock, smoothed(values[:, number], scale, rule)))


def _items(kind: Kind, column: Column, label: str, scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """Whether each item holds the class, and its score."""
    recording, clock, scores = column
    if kind == "clips":
        return np.array([recording.label == label]), scores
    truth, reviewed = np.zeros(len(scores), bool), reviewed_frames(recording, clock, len(scores))
    for event in recording.events:
        if event.label == label:
            truth[slice(*(clock.touched if kind == "events" else clock.centred)(*event[:2]))] = True
    if kind == "segments" or not reviewed.any():
        return truth[reviewed], scores[reviewed]
    centres = (np.flatnonzero(reviewed) + 0.5) * clock.hop / clock.rate + clock.time(0)
    segments = np.minimum(centres, recording.audio.seconds - 1e-6) // scoring.segment_seconds
    starts = np.flatnonzero(np.diff(segments, prepend=-1))
    return np.logical_or.reduceat(truth[reviewed], starts), np.maximum.reduceat(scores[reviewed], starts)


def _known_events(recording: Recording, index: dict[str, int]) -> np.ndarray:
    known = (event for event in recording.events if recording.reviewed_for(event.label))
    return np.array([(onset, offset, index[label]) for onset, offset, label in known]).reshape(-1, 3)


def _tracks(column: Column, events: np.ndarray) -> Iterator[Track]:
    recording, clock, scores = column
    for span in recording.reviewed:
        first, stop = clock.touched(*span)
        if (stop := min(stop, len(scores))) > first:
            edges = np.arange(first, stop + 1) * clock.hop / clock.rate + clock.time(0)
            edges[0], edges[-1] = span
            inside = events[(events[:, 1] > span[0]) & (events[:, 0] < span[1])]
            inside[:, :2] = inside[:, :2].clip(*span)
            yield Track(scores[first:stop], edges, inside)
