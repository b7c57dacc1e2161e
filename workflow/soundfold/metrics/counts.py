"""What every metric counts, and the ratios made of it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.core.recordings import Event

# In seconds. It absorbs the rounding of floats, so that a time exactly on a boundary counts as on it.
SLACK = 1e-9


class EventList(NamedTuple):
    """The events of many files as parallel arrays, in the order of their lists."""

    file: np.ndarray
    onset: np.ndarray
    offset: np.ndarray
    label: np.ndarray
    shape: tuple[int, int]  # how many files and classes there are

    @classmethod
    def of(cls, files: Sequence[Iterable[Event]], classes: Sequence[str]) -> EventList:
        """From one list of (onset, offset, label) for each file."""
        index = {label: number for number, label in enumerate(classes)}
        rows = [(file, event[0], event[1], index[event[2]]) for file, events in enumerate(files) for event in events]
        file, onset, offset, label = np.array(rows, np.float64).reshape(-1, 4).T
        return cls(file.astype(np.intp), onset, offset, label.astype(np.intp), (len(files), len(classes)))

    def subset(self, chosen: np.ndarray) -> EventList:
        """Some of the events."""
        return EventList(self.file[chosen], self.onset[chosen], self.offset[chosen], self.label[chosen], self.shape)

    def tally(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[files, classes]"""
        cells = self.file[chosen] * self.shape[1] + self.label[chosen]
        return np.bincount(cells, minlength=self.shape[0] * self.shape[1]).reshape(self.shape)


class Counts(NamedTuple):
    """Arrays of [rows, classes]. A row is a file, or a sum of files."""

    hits: np.ndarray
    references: np.ndarray
    detections: np.ndarray
    other: np.ndarray  # [rows, 1]: substitutions for events and segments, summed loss for frames

    def summed(self, into: np.ndarray | None = None, rows: int = 1) -> Counts:
        """Row i is added to row `into[i]`. By default, all become one."""
        totals = Counts(*(np.zeros((rows, part.shape[1])) for part in self))
        for total, part in zip(totals, self, strict=True):
            np.add.at(total, np.zeros(len(part), np.intp) if into is None else into, part.astype(np.float64))
        return totals

    def pooled(self) -> Counts:
        """All classes as one."""
        return Counts(*(part.sum(axis=1, keepdims=True) for part in self))


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`above / below`, or `otherwise` where `below` is 0."""
    return np.divide(above, below, out=np.full(np.shape(above), otherwise, np.float64), where=below > 0)


def class_ratios(counts: Counts) -> dict[str, np.ndarray]:
    """A class without references has no value. One without detections scores 0."""
    hits, references, detections, _ = counts
    return {
        "error_rate": ratio(references + detections - 2 * hits, references),
        "f1": ratio(2 * hits, np.where(references > 0, references + detections, 0)),
        "precision": np.where(references > 0, ratio(hits, detections, 0), np.nan),
        "recall": ratio(hits, references),
    }


def detection_details(counts: Counts) -> dict[str, np.ndarray]:
    """Each class's ratios, with its numbers of references and detections."""
    return class_ratios(counts) | {"references": counts.references, "detections": counts.detections}


def class_mean(values: np.ndarray) -> np.ndarray:
    """Of [rows, classes], over the classes that have a value."""
    return ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))


def detection_ratios(counts: Counts, *, average: str = "pooled") -> dict[str, np.ndarray]:
    """One value for each row. Pooled, a miss and a false alarm that coincide are one error."""
    if average == "classes":
        return {name: class_mean(values) for name, values in class_ratios(counts).items()}
    pooled = counts.pooled()
    ratios = {name: values[:, 0] for name, values in class_ratios(pooled).items()}
    errors = pooled.references + pooled.detections - 2 * pooled.hits - pooled.other
    return ratios | {"error_rate": ratio(errors, pooled.references)[:, 0]}


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers in these ranges, and for each the index of its range."""
    sizes = (stops - starts).clip(0)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes), owners
