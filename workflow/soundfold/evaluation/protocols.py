"""Frame accuracy and loss under both protocols: held-out groups, and the thesis's leaky random frames."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from soundfold.core.recordings import Recording
from soundfold.io.tables import write_table
from soundfold.metrics.labels import cross_entropy
from soundfold.models.scores import open_scores
from soundfold.models.systems import System
from soundfold.models.targets import frame_targets

PROTOCOL_HEADER = (
    "system", "step_ms", "length_ms", "hidden", "held_out_accuracy", "held_out_loss", "leaky_random_frames_accuracy",
    "leaky_random_frames_loss",
)  # fmt: skip


def compare_protocols(
    product: Path,
    *,
    recordings: list[Recording],
    systems: dict[str, System],
    held_out: dict[str, dict[str, list[Path]]],
    leaky: dict[str, list[Path]],
) -> None:
    """Both sides judge raw frames, with no smoothing: a smoothed frame would draw on trained neighbours."""
    drawn = [recording._replace(sample="drawn") for recording in recordings]
    rows = []
    for name, system in systems.items():
        folds = [
            (path, [each for each in recordings if each.fold == fold])
            for fold, paths in held_out[name].items()
            for path in paths
        ]
        hidden = "x".join(map(str, getattr(system.model, "hidden", ())))
        both = (*_accuracy_and_loss(folds), *_accuracy_and_loss((path, drawn) for path in leaky[name]))
        rows.append((name, system.features.hop_ms, getattr(system.features, "window_ms", ""), hidden, *both))
    write_table(product, PROTOCOL_HEADER, rows)


def _accuracy_and_loss(scored: Iterable[tuple[Path, list[Recording]]]) -> tuple[float, float]:
    """For events, each class of each frame is a yes or no of its own."""
    right, loss, count = 0, 0.0, 0
    for path, recordings in scored:
        with open_scores(path) as stored:
            classes, kind, _, clock = stored.layout
            for recording in (each for each in recordings if each.audio in stored):
                probabilities = stored.layout.probabilities(stored.whole(recording.audio))
                targets = frame_targets(recording, classes, kind, clock, len(probabilities))
                if not kind.exclusive:
                    of_truth = np.where(targets == 1, probabilities, 1 - probabilities)[targets >= 0]
                    right += int((of_truth > 0.5).sum())
                else:
                    of_truth = probabilities[targets == 1]
                    right += int((targets[np.arange(len(targets)), probabilities.argmax(axis=1)] == 1).sum())
                loss, count = loss + cross_entropy(of_truth), count + len(of_truth)
    return (right / count, loss / count) if count else (np.nan, np.nan)
