"""The thesis's figure: waveform, spectrogram, reference, and the classifier's output underneath."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soundfold.config.decision import Decision
from soundfold.core.recordings import Audio, Event, Recording
from soundfold.core.spans import without
from soundfold.evaluation.report.spectrogram import RANGE_DB, spectrogram
from soundfold.evaluation.report.style import COLOURS, GREY, colour, short
from soundfold.inference.decisions import least_score
from soundfold.inference.runs import smoothed
from soundfold.io.audio import read_part
from soundfold.models.scores import ScoreLayout, open_scores

LONGEST_SECONDS = 600
COLUMNS = 1200
MOST_CURVE_POINTS = 600


class View(NamedTuple):
    start: float
    end: float
    low_hz: float = 0
    high_hz: float = np.inf


def timeline(
    recording: Recording,
    view: View,
    layout: ScoreLayout,
    scores: np.ndarray,
    detections: Sequence[Event],
    rules: Sequence[Decision],
) -> Figure:
    """Waveform, spectrogram, reference, detections and scores on one time axis."""
    audio = recording.audio
    samples = read_part(audio, view.start, view.end)
    lanes = (
        {"Tags" if recording.weak else "Reference": recording.events, "Predicted": detections}
        if recording.reviewed
        else {"Predicted": detections}
    )
    lanes = {
        name: [each for each in events if each.offset >= view.start and each.onset <= view.end]
        for name, events in lanes.items()
    }
    colours = _colours(layout, [event for events in lanes.values() for event in events])
    lane_height = 0.12 + 0.13 * (1 if layout.kind.exclusive else len(colours))
    heights = [0.7, 1.9, *[lane_height] * len(lanes), 1.0]

    figure = Figure((7.2, sum(heights) + 1.0), layout="constrained")
    wave, picture, *strips, output = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    _waveform(wave, samples, view)
    wave.set_title(short(recording.name, 80) + (f", from {audio.start:g} s" if audio.start else ""))
    levels, low, high = spectrogram(samples, audio.rate, columns=COLUMNS, low_hz=view.low_hz, high_hz=view.high_hz)
    extent = (view.start, view.end, low / 1000, high / 1000)
    picture.imshow(levels, "gray_r", origin="lower", aspect="auto", extent=extent, vmin=-RANGE_DB, vmax=0)
    picture.set(
        ylabel="Frequency (kHz)", ylim=(max(low, view.low_hz) / 1000, min(high, max(view.high_hz, low + 1)) / 1000)
    )
    for axes, (name, events) in zip(strips, lanes.items(), strict=True):
        _strip(axes, name, events, colours, stacked=not layout.kind.exclusive)
    for start, stop in without([view[:2]], recording.reviewed) if recording.reviewed else ():
        strips[0].axvspan(start, stop, facecolor="none", edgecolor=GREY, hatch="///", linewidth=0)
    _curves(output, layout, scores, view, colours, rules)
    output.set(xlim=view[:2], xlabel="Time (s)")
    handles = [output.plot([], color=own, linewidth=4)[0] for own in colours.values()]
    figure.legend(handles, list(map(short, colours)), loc="outside lower center", ncols=4)
    figure.align_ylabels([wave, picture, output])
    return figure


def whole_scores(parts: Sequence[Path], audio: Audio) -> tuple[ScoreLayout, np.ndarray]:
    """A recording's scores from all the models that scored it, side by side."""
    layouts, columns = [], []
    for path in parts:
        with open_scores(path) as stored:
            if audio in stored:
                layouts.append(stored.layout)
                columns.append(stored.whole(audio))
    return layouts[0]._replace(classes=tuple(label for layout in layouts for label in layout.classes)), np.hstack(
        columns
    )


def _colours(layout: ScoreLayout, events: Sequence[Event]) -> dict[str, str]:
    """Every class if the colours suffice, so that figures agree; else those most seen here."""
    classes = list(layout.kind.foreground(layout.classes))
    classes += sorted({event.label for event in events} - set(classes))
    if len(classes) > len(COLOURS):
        seen = [label for label, _ in Counter(event.label for event in events).most_common(len(COLOURS))]
        classes = sorted(seen) or classes[:1]
    return {label: colour(index) for index, label in enumerate(classes)}


def _waveform(axes: Axes, samples: np.ndarray, view: View) -> None:
    starts = np.unique(np.linspace(0, len(samples), COLUMNS, endpoint=False).astype(np.intp))
    times = view.start + starts / len(samples) * (view.end - view.start)
    axes.fill_between(
        times,
        np.minimum.reduceat(samples, starts),
        np.maximum.reduceat(samples, starts),
        color="#374151",
        linewidth=0.2,
    )
    peak = 1.05 * max(float(np.abs(samples).max()), 1e-4)
    axes.set(ylabel="Amplitude", ylim=(-peak, peak))


def _strip(axes: Axes, name: str, events: Sequence[Event], colours: dict[str, str], *, stacked: bool) -> None:
    for row, (label, own) in enumerate(colours.items()):
        spans = [(event.onset, event.offset - event.onset) for event in events if event.label == label]
        axes.broken_barh(spans, (row * stacked + 0.08, 0.84), color=own, linewidth=0)
    axes.set(yticks=[], ylim=(len(colours) if stacked else 1, 0), facecolor="#F3F4F6")
    axes.set_ylabel(name, rotation=0, horizontalalignment="right", verticalalignment="center")
    axes.spines[:].set_visible(False)
    axes.tick_params(bottom=False)


def _curves(
    axes: Axes, layout: ScoreLayout, scores: np.ndarray, view: View, colours: dict[str, str], rules: Sequence[Decision]
) -> None:
    """As the rules smooth them, each with its threshold. Of more frames than can be seen, a point is the highest."""
    first, stop = layout.clock.touched(view.start, view.end)
    first, stop = min(first, len(scores) - 1), min(stop, len(scores))
    starts = np.arange(first, stop, -(-(stop - first) // MOST_CURVE_POINTS))
    times = list(map(layout.clock.time, starts + np.diff(starts, append=stop) / 2))
    # Likelihood ratios and their thresholds are so large that as probabilities they would all be 1.
    as_ratios = layout.log and not layout.kind.exclusive
    for label in filter(layout.classes.__contains__, colours):
        column = layout.classes.index(label)
        values = scores[:, column] if as_ratios else layout.probabilities(scores[:, column])
        curve = smoothed(values, layout._replace(log=as_ratios), rules[column])[:stop]
        axes.plot(times, np.maximum.reduceat(curve, starts), color=colours[label], linewidth=0.8)
        if not layout.kind.exclusive:
            axes.axhline(
                least_score(rules[column], layout), color=colours[label], linewidth=0.7, linestyle=(column, (2, 4))
            )
    if layout.kind.has_background and len(layout.classes) == 2:
        axes.axhline(rules[0].threshold or 0.5, color=GREY, linewidth=0.7, linestyle=":")
    if as_ratios:
        axes.set(ylabel="Log-odds", yscale="symlog")
        return
    axes.set(ylabel="Probability", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
