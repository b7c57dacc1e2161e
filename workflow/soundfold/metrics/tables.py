"""From counts to the rows of the metric tables."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from soundfold.formats.tables import write_table
from soundfold.metrics.bootstrap import FEWEST_GROUPS, interval, resampled_weights
from soundfold.metrics.counts import Counts, class_ratios
from soundfold.metrics.measures import Measure

Row = tuple[object, ...]
# The others go to the detailed tables only, so that metrics.tsv stays short.
DETAILS_ONLY = ("event_precision", "event_recall", "segment_precision", "segment_recall")


def values(measures: Sequence[Measure], into: np.ndarray | None = None, rows: int = 1) -> dict[str, np.ndarray]:
    """Each metric, after adding recording i to row `into[i]`."""
    return {
        measure.prefix + name: value
        for measure in measures
        for name, value in measure.ratios(measure.counts.summed(into, rows)).items()
    }


def class_rows(measures: Sequence[Measure], classes: Sequence[str]) -> Iterator[Row]:
    for measure in measures:
        totals = measure.counts.summed()
        ratios = class_ratios(totals)
        if measure.prefix in ("", "frame_"):
            ratios = {"accuracy": ratios["recall"], "precision": ratios["precision"], "f1": ratios["f1"]}
        ratios |= {"references": totals.references, "detections": totals.detections}
        for (column, label), (name, value) in itertools.product(enumerate(classes), ratios.items()):
            yield label, measure.prefix + name, float(value[0, column])


def write_metric_tables(
    folder: Path,
    dataset: str,
    systems: dict[str, list[Measure]],
    *,
    classes: Sequence[str],
    folds: Sequence[str],
    groups: Sequence[str],
) -> None:
    """`folds` and `groups` name those of each counted recording."""
    group_names, group_index = np.unique(groups, return_inverse=True)
    overall = {name: values(measures) for name, measures in systems.items()}
    resampled = {name: _resampled(measures, group_index, len(group_names)) for name, measures in systems.items()}

    def write(name: str, columns: Sequence[str], rows: Iterator[Row]) -> None:
        write_table(folder / name, ("dataset", "system", *columns), ((dataset, *row) for row in rows))

    def with_interval(value: np.ndarray, draws: np.ndarray) -> Row:
        return float(value[0]), *interval(draws, len(group_names))

    headlines = {name: [metric for metric in overall[name] if metric not in DETAILS_ONLY] for name in systems}
    write(
        "metrics.tsv",
        ("metric", "value", "ci_low", "ci_high"),
        (
            (name, metric, *with_interval(overall[name][metric], resampled[name][metric]))
            for name in systems
            for metric in headlines[name]
        ),
    )
    write(
        "comparison.tsv",
        ("versus", "metric", "difference", "ci_low", "ci_high"),
        (
            (
                one,
                other,
                metric,
                *with_interval(*(table[one][metric] - table[other][metric] for table in (overall, resampled))),
            )
            for other, one in itertools.combinations(systems, 2)
            for metric in headlines[one]
            if metric in overall[other]
        ),
    )
    write(
        "metrics_by_class.tsv",
        ("class", "metric", "value"),
        ((name, *row) for name in systems for row in class_rows(systems[name], classes)),
    )
    for column, owners in (("fold", folds), ("group", groups)):
        write(
            f"metrics_by_{column}.tsv",
            (column, "metric", "value"),
            ((name, *row) for name in systems for row in _rows_by(systems[name], owners)),
        )
    write(
        "confusion.tsv",
        ("reference", "predicted", "count"),
        ((name, *row) for name in systems for row in _confusions(systems[name], classes)),
    )


def _resampled(measures: Sequence[Measure], group_index: np.ndarray, groups: int) -> dict[str, np.ndarray]:
    by_group = [measure.counts.summed(group_index, groups) for measure in measures]
    draws: dict[str, list[np.ndarray]] = {}
    for weights in resampled_weights(groups) if groups >= FEWEST_GROUPS else [np.ones((1, groups))]:
        for measure, counts in zip(measures, by_group, strict=True):
            for name, value in measure.ratios(Counts(*(weights @ part for part in counts))).items():
                draws.setdefault(measure.prefix + name, []).append(value)
    return {name: np.concatenate(blocks) for name, blocks in draws.items()}


def _rows_by(measures: Sequence[Measure], owners: Sequence[str]) -> Iterator[Row]:
    index = {owner: number for number, owner in enumerate(dict.fromkeys(owners))}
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
