"""Frame scores: what they mean, and one model's for many recordings in one HDF5."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import scipy

from soundfold.core.clock import Clock
from soundfold.core.kinds import KINDS, Kind
from soundfold.core.recordings import Audio, Recording
from soundfold.io.hdf5 import new_hdf5, open_hdf5, read_frames, write_frames
from soundfold.models.targets import reviewed_rows

LARGEST_LOGIT = 15  # beyond it float32 probabilities tell nothing apart, and one member could overrule all others


class ScoreLayout(NamedTuple):
    """What the columns, rows and values of a model's scores mean."""

    classes: tuple[str, ...]
    kind: Kind
    log: bool  # log-probabilities, or for events log-odds, rather than probabilities
    clock: Clock

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Scores of [frames, classes] on the scale from 0 to 1."""
        if not self.log:
            return scores
        return np.exp(scores) if self.kind.exclusive else scipy.special.expit(scores)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Scores as bounded log-odds, or where classes compete log-probabilities."""
        if not self.log:
            with np.errstate(divide="ignore"):
                scores = np.log(scores) if self.kind.exclusive else scipy.special.logit(scores)
        return scores.clip(-LARGEST_LOGIT, LARGEST_LOGIT)


def write_scores(path: Path, layout: ScoreLayout, scores: Iterable[tuple[Audio, Iterable[np.ndarray]]]) -> None:
    """Write the frame scores of many recordings, end to end, to one HDF5."""
    rows: dict[str, tuple[int, int]] = {}

    def end_to_end() -> Iterator[np.ndarray]:
        reached = 0
        yield np.zeros((0, len(layout.classes)), np.float32)
        for audio, blocks in scores:
            start = reached
            for block in blocks:
                reached += len(block)
                yield block
            rows[audio.digest] = start, reached

    with new_hdf5(path) as file:
        write_frames(file, "scores", end_to_end())
        file["about"] = json.dumps(layout._asdict() | {"kind": layout.kind.name, "rows": rows})


class ScoreFile:
    def __init__(self, file: h5py.File) -> None:
        about = json.loads(file["about"][()])
        self.layout = ScoreLayout(tuple(about["classes"]), KINDS[about["kind"]], about["log"], Clock(*about["clock"]))
        self._rows, self._values = about["rows"], file["scores"]

    def __contains__(self, audio: Audio) -> bool:
        return audio.digest in self._rows

    def blocks(self, audio: Audio) -> Iterator[np.ndarray]:
        """A recording's scores, in blocks of [frames, classes]."""
        return read_frames(self._values, *self._rows[audio.digest])

    def whole(self, audio: Audio) -> np.ndarray:
        """A recording's scores, as [frames, classes]."""
        return self._values[slice(*self._rows[audio.digest])]

    def reviewed(self, recording: Recording) -> np.ndarray:
        """Those of its reviewed frames."""
        return reviewed_rows(self.whole(recording.audio), recording, self.layout.clock)


@contextmanager
def open_scores(path: str | Path) -> Iterator[ScoreFile]:
    """What `write_scores` wrote."""
    with open_hdf5(path) as file:
        yield ScoreFile(file)
