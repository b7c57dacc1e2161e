"""From counts to the rows of the metric tables."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundfold.data.catalogue import natural_order
from soundfold.formats.tables import write_table
from soundfold.metrics.bootstrap import RESAMPLES, interval, resampled_weights
from soundfold.metrics.counts import Counts
from soundfold.metrics.measures import Measure
from soundfold.metrics.ranking import Ranking

Row = tuple[object, ...]
UNRANKED = Ranking({}, {}, {})


class Run(NamedTuple):
    """What one system scored with one seed."""

    measures: list[Measure]
    ranking: Ranking = UNRANKED
    also_shown: tuple[str, ...] = ()  # precision and recall are in metrics.tsv only if named here


class Estimate(NamedTuple):
    value: float
    draws: np.ndarray  # under resampling of the groups; NaN for a metric that has no interval


def values(measures: Sequence[Measure], into: np.ndarray | None = None, rows: int = 1) -> dict[str, np.ndarray]:
    """Each metric, after adding recording i to row `into[i]`."""
    return {
        measure.prefix + name: value
        for measure in measures
        for name, value in measure.ratios(measure.counts.summed(into, rows)).items()
    }


def class_rows(measures: Sequence[Measure], classes: Sequence[str]) -> Iterator[Row]:
    details = {
        each.prefix + name: value[0] for each in measures for name, value in each.by_class(each.counts.summed()).items()
    }
    return (
        (label, name, float(value[column])) for column, label in enumerate(classes) for name, value in details.items()
    )


def write_metric_tables(
    folder: Path,
    dataset: str,
    runs: dict[str, Run],
    *,
    classes: Sequence[str],
    folds: Sequence[str],
    groups: Sequence[str],
    repeats: dict[str, list[str]] | None = None,
) -> None:
    """`folds` and `groups` name those of each counted recording. `repeats` names the runs that a system averages."""

    def write(name: str, columns: Sequence[str], rows: Mapping[str, Iterable[Row]]) -> None:
        write_table(
            folder / name,
            ("dataset", "system", *columns),
            ((dataset, system, *row) for system, own in rows.items() for row in own),
        )

    group_names, group_index = np.unique(groups, return_inverse=True)
    repeats, count = repeats or {}, len(group_names)
    each_run = {name: estimates(run, group_index, count) for name, run in runs.items()}
    copies = {copy for names in repeats.values() for copy in names[1:]}
    systems = {name: _mean([each_run[own] for own in repeats.get(name, [name])]) for name in runs if name not in copies}

    write(
        "metrics.tsv",
        ("metric", "value", "ci_low", "ci_high"),
        {name: _with_intervals(own, count) for name, own in systems.items()},
    )
    write(
        "comparison.tsv",
        ("versus", "metric", "difference", "ci_low", "ci_high"),
        {name: _differences(name, systems, count) for name in systems},
    )
    write(
        "metrics_by_repeat.tsv",
        ("repeat", "metric", "value"),
        {name: _by_repeat([each_run[own] for own in names]) for name, names in repeats.items()},
    )
    write(
        "metrics_by_class.tsv",
        ("class", "metric", "value"),
        {name: _by_class(run, classes) for name, run in runs.items()},
    )
    for column, owners in (("fold", folds), ("group", groups)):
        write(
            f"metrics_by_{column}.tsv",
            (column, "metric", "value"),
            {name: _rows_by(run.measures, owners) for name, run in runs.items()},
        )
    write(
        "confusion.tsv",
        ("reference", "predicted", "count"),
        {name: _confusions(run.measures, classes) for name, run in runs.items()},
    )
    write(
        "precision_recall.tsv",
        ("class", "recall", "precision"),
        {name: _curves(run.ranking) for name, run in runs.items()},
    )


def estimates(run: Run, group_index: np.ndarray, groups: int) -> dict[str, Estimate]:
    by_group = [measure.counts.summed(group_index, groups) for measure in run.measures]
    draws: dict[str, list[np.ndarray]] = {}
    for weights in resampled_weights(groups):
        for measure, counts in zip(run.measures, by_group, strict=True):
            for name, value in measure.ratios(Counts(*(weights @ part for part in counts))).items():
                draws.setdefault(measure.prefix + name, []).append(value)
    counted = {
        name: Estimate(float(value[0]), np.concatenate(draws[name]))
        for name, value in values(run.measures).items()
        if name in run.also_shown or not name.endswith(("_precision", "_recall"))
    }
    return counted | {name: Estimate(value, np.full(RESAMPLES, np.nan)) for name, value in run.ranking.overall.items()}


def _mean(seeds: list[dict[str, Estimate]]) -> dict[str, Estimate]:
    """Each resample also draws the seeds anew, so that the interval holds their spread too."""
    drawn = np.random.default_rng(1).integers(len(seeds), size=(len(seeds), RESAMPLES))
    return {
        metric: Estimate(
            float(np.mean([own[metric].value for own in seeds])),
            np.take_along_axis(np.stack([own[metric].draws for own in seeds]), drawn, axis=0).mean(axis=0),
        )
        for metric in seeds[0]
    }


def _with_intervals(own: dict[str, Estimate], groups: int) -> Iterator[Row]:
    return ((metric, value, *interval(draws, groups)) for metric, (value, draws) in own.items())


def _differences(name: str, systems: dict[str, dict[str, Estimate]], groups: int) -> Iterator[Row]:
    """From each system before it. Both meet the same resamples, so what the groups have in common cancels."""
    for other in itertools.takewhile(name.__ne__, systems):
        for metric, own in systems[name].items():
            if theirs := systems[other].get(metric):
                yield other, metric, own.value - theirs.value, *interval(own.draws - theirs.draws, groups)


def _by_repeat(seeds: list[dict[str, Estimate]]) -> Iterator[Row]:
    return ((number, metric, value) for number, own in enumerate(seeds, 1) for metric, (value, _) in own.items())


def _by_class(run: Run, classes: Sequence[str]) -> Iterator[Row]:
    yield from class_rows(run.measures, classes)
    yield from ((label, "average_precision", value) for label, value in run.ranking.average_precision.items())


def _curves(ranking: Ranking) -> Iterator[Row]:
    return ((label, *point) for label, curve in ranking.curves.items() for point in curve)


def _rows_by(measures: Sequence[Measure], owners: Sequence[str]) -> Iterator[Row]:
    index = {owner: number for number, owner in enumerate(sorted(set(owners), key=natural_order))}
    metrics = {
        name: value.tolist()
        for name, value in values(measures, np.array([index[owner] for owner in owners]), len(index)).items()
    }
    return ((owner, name, value[number]) for owner, number in index.items() for name, value in metrics.items())


def _confusions(measures: Sequence[Measure], classes: Sequence[str]) -> Iterator[Row]:
    for measure in measures:
        if measure.confusion is not None:
            for true, predicted in np.argwhere(measure.confusion):
                yield classes[true], classes[predicted], int(measure.confusion[true, predicted])
