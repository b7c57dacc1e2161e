"""Metrics that need no threshold: average precision, ROC area and PSDS, from the held-out scores of all folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.progress import progress
from soundfold.core.recordings import Recording, reviewed_events, scored_as
from soundfold.core.spans import Span
from soundfold.inference.decisions import Rules, file_scores
from soundfold.inference.runs import smoothed
from soundfold.metrics.counts import EventList, class_mean
from soundfold.metrics.measures import PRESENCE, precision_recall
from soundfold.metrics.psds import SCENARIOS, Curve, Sweep, Track, psds
from soundfold.metrics.ranks import Ranked, areas
from soundfold.models.scores import open_scores
from soundfold.models.targets import reviewed_frames

POINTS_IN_A_CURVE = 100
VALUES_AT_ONCE = 2**25


class Ranking(NamedTuple):
    overall: dict[str, float]
    draws: dict[str, np.ndarray]  # of those that rank whole files, under resampling of the groups
    by_class: dict[str, dict[str, float]]  # by metric
    curves: dict[str, list[tuple[float, float]]]  # recall and precision


class Column(NamedTuple):
    """One class's smoothed scores in one recording."""

    recording: Recording
    group: int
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
    """Average precision ranks files, for events stretches of `segment_seconds`, and for segments frames."""
    ranking, judged = Ranking({}, {}, {}, {}), scored_as(kind, recordings)
    names, numbers = np.unique([each.group for each in recordings], return_inverse=True)
    if kind.timed:
        groups, wanted = dict(zip(names.tolist(), range(len(names)), strict=True)), kind.foreground(classes)
        columns = progress(_columns(recordings, groups, scores, rules, wanted), len(wanted), "classes ranked")
        files = _rank_times(ranking, columns, recordings, judged, classes, scoring)
    else:
        files = _file_scores(recordings, numbers, scores, rules, classes)
    if files := {label: own for label, own in files.items() if own.truth.any()}:
        _rank_files(ranking, files, len(names), judged)
    return ranking


def _rank_times(
    ranking: Ranking,
    by_class: Iterable[tuple[str, list[Column]]],
    recordings: Sequence[Recording],
    kind: Kind,
    classes: Sequence[str],
    scoring: Scoring,
) -> dict[str, Ranked]:
    """Add what the recordings with times show. Gives what it takes to rank whole files, from the same pass."""
    index = {label: number for number, label in enumerate(classes)}
    events = {(each.name, each.block): _known_events(each, index) for each in recordings if kind.detects_events}
    files, precisions, curves = {}, dict[str, float](), defaultdict[str, list[Curve | None]](list)
    for label, columns in by_class:
        if columns and not kind.exclusive:
            files[label] = _presence(columns, label)
        if not (timed := [each for each in columns if kind.timed and not each.recording.weak]):
            continue
        truth, values = map(np.concatenate, zip(*(_items(kind, each, label, scoring) for each in timed), strict=True))
        if truth.any():
            precisions[label], ranking.curves[label] = _curve(truth, values)
        if tracks := [track for column in timed if events for track in _tracks(column, events)]:
            sweep = Sweep(tracks, index[label])
            for name, scenario in SCENARIOS.items():
                curves[name].append(sweep.curve(scenario))
    if kind.timed:
        ranking.by_class["average_precision"] = precisions
        ranking.overall["average_precision"] = float(np.mean(list(precisions.values()) or [np.nan]))
        ranking.overall.update({name: psds(own, SCENARIOS[name]) for name, own in curves.items()})
    return files


def _rank_files(ranking: Ranking, files: dict[str, Ranked], groups: int, kind: Kind) -> None:
    for metric, (by_class, draws) in areas(list(files.values()), groups).items():
        if metric == "average_precision" or kind.has_tags:
            name = PRESENCE + metric if kind.timed else metric
            ranking.by_class[name], ranking.draws[name] = dict(zip(files, by_class.tolist(), strict=True)), draws
            ranking.overall[name] = float(class_mean(by_class[None])[0])
    if not kind.timed:
        ranking.curves.update({label: _curve(own.truth, own.scores)[1] for label, own in files.items()})


def _curve(truth: np.ndarray, values: np.ndarray) -> tuple[float, list[tuple[float, float]]]:
    """The average precision, and some points of recall and precision."""
    recall, precision = precision_recall(truth, values)
    shown = np.unique(np.searchsorted(recall, np.linspace(1e-9, 1, POINTS_IN_A_CURVE)))
    points = list(zip(recall[shown].tolist(), precision[shown].tolist(), strict=True))
    return float(precision @ np.diff(recall, prepend=0)), points


def _file_scores(
    recordings: Sequence[Recording],
    groups: np.ndarray,
    scores: dict[str, list[Path]],
    rules: dict[str, Rules],
    classes: Sequence[str],
) -> dict[str, Ranked]:
    """Of clips or tags."""
    table = np.full((len(recordings), len(classes)), np.nan)
    for fold, path in ((fold, path) for fold, paths in scores.items() for path in paths):
        with open_scores(path) as stored:
            columns = [classes.index(label) for label in stored.layout.classes]
            for row, each in enumerate(recordings):
                if each.fold == fold and each.audio in stored:
                    table[row, columns] = file_scores(stored.reviewed(each), stored.layout, rules[fold].configured)
                    if each.classes is not None:
                        table[row, [not each.reviewed_for(label) for label in classes]] = np.nan
    truth, known = EventList.of([each.events for each in recordings], classes).tally().T > 0, ~np.isnan(table.T)
    return {
        label: Ranked(true[rows], own[rows], groups[rows])
        for label, true, own, rows in zip(classes, truth, table.T, known, strict=True)
    }


def _presence(columns: Sequence[Column], label: str) -> Ranked:
    """Each recording by its highest score."""
    rows = [
        (
            any(event.label == label for event in reviewed_events(recording.events, recording)),
            scores[reviewed_frames(recording, clock, len(scores))].max(initial=-np.inf),
            group,
        )
        for recording, group, clock, scores in columns
    ]
    return Ranked(*map(np.array, zip(*rows, strict=True)))


def _columns(
    recordings: Sequence[Recording],
    groups: Mapping[str, int],
    scores: dict[str, list[Path]],
    rules: dict[str, Rules],
    wanted: Sequence[str],
) -> Iterator[tuple[str, list[Column]]]:
    """Class by class, with only as many in memory as fit."""
    frames = 100 * sum(recording.audio.seconds for recording in recordings)
    step = max(1, int(VALUES_AT_ONCE / frames))
    for start in range(0, len(wanted), step):
        columns: dict[str, list[Column]] = {label: [] for label in wanted[start : start + step]}
        for fold, paths in scores.items():
            for path in paths:
                _read(path, [each for each in recordings if each.fold == fold], groups, rules[fold], columns)
        yield from columns.items()


def _read(
    path: Path, recordings: list[Recording], groups: Mapping[str, int], rules: Rules, columns: dict[str, list[Column]]
) -> None:
    with open_scores(path) as stored:
        layout = stored.layout
        rule_of = dict(zip(layout.classes, rules.by_class(layout.classes), strict=True))
        own = [(number, label, rule_of[label]) for number, label in enumerate(layout.classes) if label in columns]
        for recording in (each for each in recordings if own and each.audio in stored):
            values = stored.whole(recording.audio)
            for number, label, rule in own:
                if recording.reviewed_for(label):
                    known = recording._replace(reviewed=recording.spans_for(label)) if recording.unsure else recording
                    columns[label].append(
                        Column(known, groups[known.group], layout.clock, smoothed(values[:, number], layout, rule))
                    )


def _items(kind: Kind, column: Column, label: str, scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """Whether each item holds the class, and its score."""
    recording, _, clock, scores = column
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
    recording, _, clock, scores = column
    events = known[recording.name, recording.block]
    for span in recording.reviewed:
        first, stop = clock.touched(*span)
        if (stop := min(stop, len(scores))) > first:
            edges = np.arange(first, stop + 1) * clock.hop / clock.rate + clock.time(0)
            edges[0], edges[-1] = span
            inside = events[(events[:, 1] > span[0]) & (events[:, 0] < span[1])]
            inside[:, :2] = inside[:, :2].clip(*span)
            yield Track(scores[first:stop], edges, inside)
