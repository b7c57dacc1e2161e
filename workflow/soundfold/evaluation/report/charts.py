"""The report's charts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soundfold.evaluation.report.scores import Scores, title
from soundfold.evaluation.report.style import GREY, colour, short

WIDTH = 7.2
MOST_ROWS = 25
MOST_PANELS, PANELS_ACROSS = 12, 4
MARKERS = "osD^vP"


def systems_chart(scores: Scores) -> Figure:
    """Each system's headline score, with its interval."""
    names = scores.ranked[:MOST_ROWS]
    figure, axes = _rows(names)
    for row, name in enumerate(names):
        value, low, high = scores.overall[name][scores.headline]
        own = colour(scores.drawn.index(name)) if name in scores.drawn else GREY
        axes.plot([low, high], [row, row], color=own, linewidth=2)
        axes.plot(value, row, "o", color=own, clip_on=False)
    axes.set(xlabel=f"{title(scores.headline)}, with its 95 % interval")
    return figure


def dot_chart(values: dict[str, dict[str, float]], systems: Sequence[str], label: str) -> Figure:
    """A row for each class, fold or group. If there are too many, those where the best system does worst."""
    names = [name for name, own in values.items() if not math.isnan(own.get(systems[0], math.nan))]
    if len(names) > MOST_ROWS:
        label += f" (the {MOST_ROWS} weakest of {len(names):,})"
        names = sorted(names, key=lambda name: values[name][systems[0]])[:MOST_ROWS]
    figure, axes = _rows(names, extra=0.3)
    for index, system in reversed(list(enumerate(systems))):
        own = [values[name].get(system, math.nan) for name in names]
        axes.plot(own, range(len(names)), MARKERS[index], color=colour(index), markersize=5, alpha=0.85, clip_on=False)
    axes.set(xlabel=label, xlim=(0, 1))
    _legend(figure, systems)
    return figure


def spread_chart(values: dict[str, dict[str, float]], systems: Sequence[str], label: str) -> Figure:
    """For more groups than can be named: each system's scores, from its worst group to its best."""
    figure = Figure((WIDTH, 2.6), layout="constrained")
    axes = figure.subplots()
    for index, system in enumerate(systems):
        own = sorted(value for each in values.values() if not math.isnan(value := each.get(system, math.nan)))
        axes.stairs(own, np.linspace(0, 100, len(own) + 1), baseline=None, color=colour(index), linewidth=1.5)
    axes.set(
        xlabel="Percent of the groups, from the worst to the best", ylabel=label, xlim=(0, 100), ylim=(-0.03, 1.03)
    )
    _legend(figure, systems, markers=False)
    return figure


def length_chart(lengths: dict[str, list[float]]) -> Figure:
    """How long the events of each class are."""
    names = sorted(sorted(lengths, key=lambda name: -len(lengths[name]))[:MOST_ROWS])
    figure, axes = _rows(names)
    for row, name in enumerate(names):
        least, lower, median, upper, most = np.quantile(lengths[name], [0, 0.25, 0.5, 0.75, 1])
        axes.plot([least, most], [row, row], color=GREY, linewidth=1)
        axes.plot([lower, upper], [row, row], color=colour(0), linewidth=6, solid_capstyle="butt")
        axes.plot(median, row, "|", color="black", markersize=10)
    axes.set(xlabel="Length in seconds: range, middle half and median")
    axes.set_xlim(left=0)
    return figure


def confusion_chart(rows: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """From one system's rows of confusion.tsv."""
    matrix = rows.pivot(index="reference", columns="predicted", values="count")
    counts = matrix.reindex(index=list(classes), columns=list(classes)).fillna(0).to_numpy()
    shares, side = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), min(6.0, 2.2 + 0.3 * len(classes))
    figure = Figure((WIDTH, side), layout="compressed")
    axes = figure.subplots()
    picture = axes.imshow(shares, "Blues", vmin=0, vmax=1)
    figure.colorbar(picture, label="Share of the reference class", shrink=0.7)
    if len(classes) <= MOST_ROWS:
        axes.set_xticks(range(len(classes)), list(map(short, classes)), rotation=40, horizontalalignment="right")
        axes.set_yticks(range(len(classes)), list(map(short, classes)))
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            axes.text(
                column,
                row,
                f"{100 * share:.0f}",
                ha="center",
                va="center",
                size=7,
                color="white" if share > 0.6 else "black",
            )
    axes.set(xlabel="Predicted", ylabel="Reference")
    return figure


def precision_recall_chart(
    rows: pd.DataFrame,
    points: dict[tuple[str, str], tuple[float, float]],
    systems: Sequence[str],
    classes: Sequence[str],
) -> Figure:
    """`points` has the recall and precision at which each system works, by system and class."""
    curves = {key: own[["recall", "precision"]].to_numpy().tolist() for key, own in rows.groupby(["system", "class"])}
    figure, panels = _panels(len(classes))
    for axes, label in zip(panels, classes, strict=True):
        for index, system in enumerate(systems):
            if curve := curves.get((system, label)):
                axes.step(*zip((0.0, curve[0][1]), *curve, strict=True), color=colour(index), linewidth=1)
                axes.plot(*points[system, label], MARKERS[index], color=colour(index), markersize=5, clip_on=False)
        axes.set(title=short(label, 22), xlim=(0, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.supylabel("Precision", size=9)
    for axes in panels[-PANELS_ACROSS:]:
        axes.set_xlabel("Recall")
    _legend(figure, systems)
    return figure


def threshold_chart(rows: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """From one system's rows of thresholds.tsv."""
    figure, panels = _panels(len(classes))
    for axes, label in zip(panels, classes, strict=True):
        own = rows[rows["class"] == label]
        for index, measure in enumerate(("precision", "recall")):
            axes.plot(own["threshold"], own[measure], color=colour(index), linewidth=1.3, clip_on=False)
        axes.set(title=short(label, 22), xlim=(0, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    for axes in panels[-PANELS_ACROSS:]:
        axes.set_xlabel("Threshold")
    _legend(figure, ["Precision", "Recall"], markers=False)
    return figure


def learning_chart(histories: dict[str, list[list[dict[str, float]]]]) -> Figure:
    """The loss during training, with a panel for each system."""
    figure, panels = _panels(len(histories), columns=3)
    for axes, (system, models) in zip(panels, histories.items(), strict=True):
        for history in models[:MOST_PANELS]:
            steps = [point.get("step", epoch) for epoch, point in enumerate(history, 1)]
            for index, key in enumerate(("loss", "validation_loss")):
                axes.plot(steps, [point.get(key, math.nan) for point in history], color=colour(index), linewidth=0.8)
        axes.set(title=short(system), xlabel="Step" if "step" in models[0][0] else "Epoch", ylabel="Loss")
        axes.set_ylim(bottom=0)
    validated = any("validation_loss" in models[0][0] for models in histories.values())
    _legend(figure, ["Training", "Validation"][: 1 + validated], markers=False)
    return figure


def _rows(names: Sequence[str], extra: float = 0) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, 0.75 + extra + 0.22 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), list(map(short, names)))
    axes.set(ylim=(max(1, len(names)) - 0.4, -0.6), axisbelow=True)
    axes.grid(color="#E5E7EB")
    return figure, axes


def _panels(count: int, *, columns: int = PANELS_ACROSS) -> tuple[Figure, list[Axes]]:
    columns = min(columns, max(count, 2))
    rows = -(-count // columns)
    figure = Figure((WIDTH, 0.6 + min(2.2, 6.4 / columns) * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _legend(figure: Figure, names: Sequence[str], *, markers: bool = True) -> None:
    styles: list[dict[str, Any]] = [{"marker": marker, "linestyle": ""} if markers else {} for marker in MARKERS]
    handles = [figure.axes[0].plot([], color=colour(index), **styles[index])[0] for index in range(len(names))]
    figure.legend(handles, list(map(short, names)), loc="outside lower center", ncols=min(len(names), 4))
