"""From counts to the metric tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from soundfold.config.decision import Tuning
from soundfold.config.task import Scoring
from soundfold.core.errors import some
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Recording, natural_order
from soundfold.evaluation.measures import HeldOut, measures_of, reviewed_hours
from soundfold.evaluation.ranking import Ranking, rank
from soundfold.evaluation.verdicts import by_threshold
from soundfold.io.tables import as_events, unescaped, write_table
from soundfold.metrics.bootstrap import RESAMPLES, interval, resampled_weights
from soundfold.metrics.counts import Counts
from soundfold.metrics.judging import calibration_error, judge
from soundfold.metrics.measures import PRESENCE, Measure, class_values, values

UNRANKED = Ranking({}, {}, {}, {})
ALWAYS_SHOWN = ("event_precision", "event_recall")
UNBOUNDED = ("error_rate", "per_hour", "loss")  # the other metrics are shares
NUMERIC_COLUMNS = (
    r"value|difference|count|round|threshold|found|references|wrong|detections|"
    r"(ci|recall|precision|false|gain|held_out|leaky)\w*"
)
COLUMNS_BY_TABLE = {
    "metrics.tsv": ("metric", "value", "ci_low", "ci_high"),
    "comparison.tsv": ("versus", "metric", "difference", "ci_low", "ci_high"),
    "metrics_by_repeat.tsv": ("repeat", "metric", "value"),
    "metrics_by_class.tsv": ("class", "metric", "value"),
    "metrics_by_fold.tsv": ("fold", "metric", "value"),
    "metrics_by_group.tsv": ("group", "metric", "value"),
    "confusion.tsv": ("reference", "predicted", "count"),
    "precision_recall.tsv": ("class", "recall", "precision"),
    "thresholds.tsv": ("class", "threshold", "precision", "recall", "false_alarms_per_hour"),
}
Row = tuple[object, ...]


class Run(NamedTuple):
    """What one system scored with one seed."""

    measures: list[Measure]
    ranking: Ranking = UNRANKED
    also_shown: tuple[str, ...] = ()  # the precision and recall of anything but events and tags need to be named here
    by_block: Sequence[Measure] = ()  # with a row for each block of time, where there are too few groups to resample
    thresholds: Sequence[Row] = ()


class Estimate(NamedTuple):
    value: float
    draws: np.ndarray  # under resampling of the groups; NaN for a metric that has no interval
    groups: int  # that it rests on


def run_of(
    system: HeldOut,
    kind: Kind,
    tested: list[Recording],
    blocks: Sequence[tuple[int, Recording]],
    classes: Sequence[str],
    scoring: Scoring,
) -> Run:
    """Count and rank what a system made of the `tested` recordings. Each of `blocks` names its recording's row."""
    detections = system.found(tested)
    judged = judge(kind, tested, detections, system.weaker(tested), classes, scoring)
    found = list(map(as_events, detections))
    ranking = rank(kind, tested, system.scores, system.rules, classes, scoring) if scoring.threshold_free else UNRANKED
    error = calibration_error(judged.confidence[judged.kept], judged.right[judged.kept])
    in_blocks = [each for _, each in blocks], [found[row] for row, _ in blocks]
    return Run(
        measures_of(kind, tested, found, system.scores, classes, scoring),
        ranking._replace(overall=ranking.overall | {"calibration_error": error}),
        (f"{scoring.headline}_precision", f"{scoring.headline}_recall") if system.target else (),
        measures_of(kind, *in_blocks, system.scores, classes, scoring) if blocks else (),
        list(by_threshold(judged, classes, reviewed_hours(tested, classes).sum(axis=0))),
    )


def metric_tables(
    dataset: str,
    runs: dict[str, Run],
    *,
    classes: Sequence[str],
    folds: Sequence[str],
    groups: Sequence[str],
    repeats: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, pd.DataFrame]:
    """Every table, by its file's name.

    `folds` and `groups` name those of each counted recording. `repeats` names the runs that a system averages.
    """
    group_names, group_index = np.unique(groups, return_inverse=True)
    repeats, count = repeats or {}, len(group_names)
    each_run = {name: estimates(run, group_index, count) for name, run in runs.items()}
    copies = {copy for names in repeats.values() for copy in names[1:]}
    systems = {name: _mean([each_run[own] for own in repeats.get(name, [name])]) for name in runs if name not in copies}
    by_system: dict[str, Mapping[str, Iterable[Row]]] = {
        "metrics.tsv": {name: _with_intervals(own) for name, own in systems.items()},
        "comparison.tsv": {name: _differences(name, systems) for name in systems},
        "metrics_by_repeat.tsv": {name: _by_repeat([each_run[own] for own in repeats[name]]) for name in repeats},
        "metrics_by_class.tsv": {name: _by_class(run, classes) for name, run in runs.items()},
        "metrics_by_fold.tsv": {name: _by_owner(run.measures, folds) for name, run in runs.items()},
        "metrics_by_group.tsv": {name: _by_owner(run.measures, groups) for name, run in runs.items()},
        "confusion.tsv": {name: _confusions(run.measures, classes) for name, run in runs.items()},
        "precision_recall.tsv": {name: _curves(run.ranking) for name, run in runs.items()},
        "thresholds.tsv": {name: run.thresholds for name, run in runs.items()},
    }
    return {
        table: pd.DataFrame(
            [(dataset, system, *row) for system, rows in by_system[table].items() for row in rows],
            columns=["dataset", "system", *columns],
        )
        for table, columns in COLUMNS_BY_TABLE.items()
    }


def class_table(measures: Sequence[Measure], classes: Sequence[str]) -> pd.DataFrame:
    """A row of class, metric and value for each class and metric."""
    return _long(pd.DataFrame(class_values(measures), index=list(classes)), "class")


def write_metric_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table into `folder`, under its name."""
    for name, table in tables.items():
        write_table(folder / name, list(table.columns), rows_of(table))


def read_frame(path: Path, numeric: str = NUMERIC_COLUMNS) -> pd.DataFrame:
    """One of our tables. Only its columns of numbers are converted, so a class called NA or 007 stays text."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8")
    for column, cells in table.items():
        table[column] = pd.to_numeric(cells) if re.fullmatch(numeric, column) else cells.map(unescaped)
    return table


def rows_of(table: pd.DataFrame) -> Iterator[Row]:
    """The rows as plain tuples."""
    return table.itertuples(index=False, name=None)


def estimates(run: Run, group_index: np.ndarray, groups: int) -> dict[str, Estimate]:
    """Each overall metric, with its values under resampling. `group_index` has each recording's group."""
    counted = _resampled(run.measures, group_index, groups)
    if by_block := [each for each in run.by_block if each.prefix != PRESENCE]:
        count = len(by_block[0].counts.hits)
        # The cuts between blocks move the values a little.
        for name, (value, draws, _) in _resampled(by_block, np.arange(count), count).items():
            most = np.inf if name.endswith(UNBOUNDED) else 1
            counted[name] = Estimate(counted[name].value, np.clip(draws + counted[name].value - value, 0, most), count)
    shown = (*ALWAYS_SHOWN, *run.also_shown)
    counted = {
        name: own for name, own in counted.items() if name in shown or not name.endswith(("_precision", "_recall"))
    }
    drawn, undrawn = run.ranking.draws, np.full(RESAMPLES, np.nan)
    return counted | {
        name: Estimate(own, drawn.get(name, undrawn), groups) for name, own in run.ranking.overall.items()
    }


def missed_targets(by_class: pd.DataFrame, targets: Mapping[str, Tuning | None], scoring: Scoring) -> Iterator[str]:
    """A sentence for each precision or false-alarm rate that was asked for and did not hold on the held-out data."""
    for system, rows in by_class.groupby("system", sort=False):
        if not (target := targets.get(system)):
            continue
        table, misses = rows.pivot(index="class", columns="metric", values="value"), {}
        if target.precision is not None:
            prefix = "" if "precision" in table else f"{scoring.headline}_"
            precision, found = (table[prefix + name] for name in ("precision", "detections"))
            misses[f"a precision of {target.precision:g}"] = [
                f"{label} ({value:.2f})" if found[label] else f"{label} (nothing found)"
                for label, value in precision[precision < target.precision].items()
            ]
        if (most := target.false_alarms_per_hour) is not None and "false_alarms_per_hour" in table:
            rates = table["false_alarms_per_hour"]
            misses[f"{most:g} false alarms an hour"] = [
                f"{label} ({rate:.3g})" for label, rate in rates[rates > most].items()
            ]
        for asked, classes in misses.items():
            if classes:
                yield (
                    f"{system} missed the target of {asked} on held-out data for {some(classes, 12)}. "
                    "Label more of these classes, and of the sounds that are mistaken for them."
                )


def _resampled(measures: Sequence[Measure], index: np.ndarray, count: int) -> dict[str, Estimate]:
    by_group = [measure.counts.summed(index, count) for measure in measures]
    draws: dict[str, list[np.ndarray]] = {}
    for weights in resampled_weights(count):
        for measure, counts in zip(measures, by_group, strict=True):
            for name, value in measure.ratios(Counts(*(weights @ part for part in counts))).items():
                draws.setdefault(measure.prefix + name, []).append(value)
    return {
        name: Estimate(float(value[0]), np.concatenate(draws[name]), scored)
        for measure in measures
        for scored in [count if measure.scored is None else len(set(index[measure.scored]))]
        for name, value in values([measure]).items()
    }


def _long(wide: pd.DataFrame, owner: str) -> pd.DataFrame:
    return wide.rename_axis(index=owner, columns="metric").stack(future_stack=True).reset_index(name="value")


def _mean(seeds: list[dict[str, Estimate]]) -> dict[str, Estimate]:
    """Each resample also draws the seeds anew, so that the interval holds their spread too."""
    drawn = np.random.default_rng(1).integers(len(seeds), size=(len(seeds), RESAMPLES))
    return {
        metric: Estimate(
            float(np.mean([own[metric].value for own in seeds])),
            np.take_along_axis(np.stack([own[metric].draws for own in seeds]), drawn, axis=0).mean(axis=0),
            seeds[0][metric].groups,
        )
        for metric in seeds[0]
    }


def _with_intervals(own: dict[str, Estimate]) -> Iterator[Row]:
    return ((metric, value, *interval(draws, groups)) for metric, (value, draws, groups) in own.items())


def _differences(name: str, systems: dict[str, dict[str, Estimate]]) -> Iterator[Row]:
    """From each system before it. Both meet the same resamples, so what the groups have in common cancels."""
    for other in list(systems)[: list(systems).index(name)]:
        for metric, own in systems[name].items():
            if theirs := systems[other].get(metric):
                yield other, metric, own.value - theirs.value, *interval(own.draws - theirs.draws, own.groups)


def _by_repeat(seeds: list[dict[str, Estimate]]) -> Iterator[Row]:
    return ((number, metric, value) for number, own in enumerate(seeds, 1) for metric, (value, *_) in own.items())


def _by_class(run: Run, classes: Sequence[str]) -> Iterator[Row]:
    yield from rows_of(class_table(run.measures, classes))
    yield from ((label, metric, value) for metric, own in run.ranking.by_class.items() for label, value in own.items())


def _by_owner(measures: Sequence[Measure], owners: Sequence[str]) -> Iterator[Row]:
    """By the fold or group that `owners` names for each recording."""
    names = pd.Index(sorted(set(owners), key=natural_order))
    return rows_of(
        _long(pd.DataFrame(values(measures, names.get_indexer(list(owners)), len(names)), index=names), "owner")
    )


def _curves(ranking: Ranking) -> Iterator[Row]:
    return ((label, *point) for label, curve in ranking.curves.items() for point in curve)


def _confusions(measures: Sequence[Measure], classes: Sequence[str]) -> Iterator[Row]:
    for measure in measures:
        if measure.confusion is not None:
            for true, predicted in np.argwhere(measure.confusion):
                yield classes[true], classes[predicted], int(measure.confusion[true, predicted])
