"""Counts for exclusive labels, of clips or of frames."""

import numpy as np

from soundfold.metrics.counts import Counts, class_mean, class_ratios, detection_details, ratio

SMALLEST_PROBABILITY = 1e-7  # as in Keras, whose loss the thesis reports


def count_labels(truth: np.ndarray, predicted: np.ndarray, classes: int, *, loss: float = 0) -> Counts:
    """One row, from class indices. A prediction of -1 is a missing one, and counts as wrong."""
    tallies = (truth[truth == predicted], truth, predicted[predicted >= 0])
    hits, references, detections = (np.bincount(labels, minlength=classes)[None] for labels in tallies)
    return Counts(hits, references, detections, np.array([[loss]]))


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """[true, predicted], from class indices."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def stacked(rows: list[Counts]) -> Counts:
    """The counts of several files as one."""
    return Counts(*map(np.concatenate, zip(*rows, strict=True)))


def cross_entropy(probability_of_truth: np.ndarray) -> float:
    """Summed, from the probability that each true label was given."""
    return float(-np.log(np.maximum(probability_of_truth, SMALLEST_PROBABILITY), dtype=np.float64).sum())


def clip_ratios(counts: Counts) -> dict[str, np.ndarray]:
    """Accuracy, balanced accuracy and the mean F of the classes."""
    by_class = class_ratios(counts)
    return {
        "accuracy": ratio(counts.hits.sum(axis=1), counts.references.sum(axis=1)),
        "balanced_accuracy": class_mean(by_class["recall"]),
        "f1": class_mean(by_class["f1"]),
    }


def frame_ratios(counts: Counts) -> dict[str, np.ndarray]:
    """F is the mean over the classes other than the background."""
    return clip_ratios(counts) | {
        "f1": class_mean(class_ratios(counts)["f1"][:, 1:]),
        "loss": ratio(counts.other[:, 0], counts.references.sum(axis=1)),
    }


def label_details(counts: Counts) -> dict[str, np.ndarray]:
    """A class's accuracy is its recall."""
    details = detection_details(counts)
    return {"accuracy": details["recall"]} | {
        name: details[name] for name in ("precision", "f1", "references", "detections")
    }
