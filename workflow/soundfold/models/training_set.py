"""The frames that a model trains on, in one array and within a memory budget."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundfold.core.clock import Clock
from soundfold.core.kinds import Kind
from soundfold.core.progress import log, progress
from soundfold.core.recordings import Recording
from soundfold.features.store import FeatureStore
from soundfold.models.normalizer import Normalizer
from soundfold.models.targets import UNKNOWN, claimed, frame_targets

PIECE_FRAMES = 1024
FEWEST_WHOLE_FILES = 50  # in a sample. A tag holds for a whole file, so only files too long for that are cut


class TrainingSet(NamedTuple):
    """Stretches of recordings, end to end, each with `margin` frames of context at both ends."""

    frames: np.ndarray  # [frames, values], normalised
    targets: np.ndarray  # [frames, classes]; UNKNOWN in the margins
    stretches: np.ndarray  # [stretches, 2]: the first row and the row past the last, without the margins
    files: np.ndarray  # for each stretch, the number of its recording
    normalizer: Normalizer
    unlabelled: TrainingSet | None = None  # other audio, which may or may not hold the classes
    picked: tuple[int, ...] = ()  # the numbers of the recordings that are hand-picked stretches

    @property
    def labelled(self) -> np.ndarray:
        """The rows that have a known target."""
        return np.flatnonzero((self.targets != UNKNOWN).any(axis=1))

    @property
    def is_picked(self) -> np.ndarray:
        """For each row, whether it lies in a hand-picked stretch."""
        mask = np.zeros(len(self.targets), bool)
        for start, stop in self.stretches[np.isin(self.files, self.picked)]:
            mask[start:stop] = True
        return mask

    def emptied(self) -> TrainingSet:
        """One like it, without any frames."""
        return TrainingSet(self.frames[:0], self.targets[:0], self.stretches[:0], self.files[:0], self.normalizer)

    def rows_by_file(self) -> list[np.ndarray]:
        """The rows of each recording's stretches."""
        parts = np.split(self.stretches, np.flatnonzero(np.diff(self.files)) + 1)
        return [np.concatenate([np.arange(*stretch) for stretch in part]) for part in parts if len(part)]


class Piece(NamedTuple):
    recording: int
    start: int
    stop: int
    classes: tuple[int, ...]  # those that are active in it


class Loader(NamedTuple):
    """Reads the training sets of one model."""

    store: FeatureStore
    normalizer: Normalizer
    classes: Sequence[str]
    kind: Kind

    @property
    def clock(self) -> Clock:
        """The time that each frame stands for."""
        return self.store.extractor.clock

    def load(self, recordings: list[Recording], *, margin: int, megabytes: float, seed: int) -> TrainingSet:
        """Normalised frames and their targets, with `margin` frames of context. Past `megabytes`, a seeded sample."""
        size = len(self.normalizer.mean)
        budget = int(megabytes * 2**20 / (4 * size + len(self.classes)))
        pieces = [piece for index, each in enumerate(recordings) for piece in self._pieces(index, each, budget)]
        picked = tuple(index for index, each in enumerate(recordings) if each.round is not None)
        pieces = _joined(_sampled(pieces, budget, seed, set(picked)))
        total = sum(piece.stop - piece.start + 2 * margin for piece in pieces)
        frames, targets = _aligned_zeros(total, size), np.full((total, len(self.classes)), UNKNOWN, np.int8)
        stretches, row, current = [], 0, -1
        for index, start, stop, _ in progress(pieces, len(pieces), "stretches read"):
            with self.store.frames(recordings[index].audio) as stored:
                count = len(stored)
                if index != current:
                    current, own = index, frame_targets(recordings[index], self.classes, self.kind, self.clock, count)
                if (stop := min(stop, count)) <= start:
                    continue
                first, end, rows = max(0, start - margin), min(count, stop + margin), stop - start + 2 * margin
                place = frames[row : row + rows]
                lead = margin - (start - first)
                stored.read_direct(place, np.s_[first:end], np.s_[lead : lead + end - first])
            place[:lead], place[lead + end - first :] = place[lead], place[lead + end - first - 1]
            place -= self.normalizer.mean
            place /= self.normalizer.std
            targets[row + margin : row + rows - margin] = own[start:stop]
            stretches.append((row + margin, row + rows - margin, index))
            row += rows
        table = np.array(stretches, np.intp).reshape(-1, 3)
        return TrainingSet(frames[:row], targets[:row], table[:, :2], table[:, 2], self.normalizer, picked=picked)

    def _pieces(self, index: int, recording: Recording, budget: int) -> list[Piece]:
        # Resampling and the tail can add a frame; `load` cuts to the true count.
        count = int(self.clock.frames_in(recording.audio.seconds)) + 2
        targets = frame_targets(recording._replace(sample="all"), self.classes, self.kind, self.clock, count)
        edges = np.flatnonzero(np.diff((targets != UNKNOWN).any(axis=1), prepend=False, append=False))
        size = max(PIECE_FRAMES, budget // FEWEST_WHOLE_FILES if recording.weak and recording.events else 0)
        return [
            Piece(index, start, stop, tuple(np.flatnonzero(claimed(targets[start:stop]).any(axis=0)).tolist()))
            for first, end in edges.reshape(-1, 2).tolist()
            for start in range(first, end, size)
            for stop in [min(end, start + size)]
        ]


def _aligned_zeros(rows: int, size: int) -> np.ndarray:
    """Starting at a multiple of 64 bytes, so that TensorFlow can use them where they are."""
    room = np.zeros(rows * size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * size].reshape(rows, size)


def _sampled(pieces: list[Piece], budget: int, seed: int, picked: set[int]) -> list[Piece]:
    """All of them if they fit. Else half the budget is shared equally among the classes, and half drawn at random.

    Those of `picked` recordings go first.
    """
    total = sum(piece.stop - piece.start for piece in pieces)
    if total <= budget:
        return pieces
    order = [pieces[index] for index in np.random.default_rng(seed).permutation(len(pieces))]
    order.sort(key=lambda piece: piece.recording not in picked)
    present = {label for piece in pieces for label in piece.classes}
    room, chosen = dict.fromkeys(present, budget / 2 / max(1, len(present))), set()
    for piece in order:
        if (label := max(piece.classes, key=room.__getitem__, default=None)) is not None and room[label] > 0:
            room[label] -= piece.stop - piece.start
            chosen.add(piece)
    used = sum(piece.stop - piece.start for piece in chosen)
    for piece in order:
        if used < budget and piece not in chosen:
            used += piece.stop - piece.start
            chosen.add(piece)
    log.info(f"using a seeded sample of {used / total:.0%} of the frames, to stay within model.max_training_mb")
    return sorted(chosen)


def _joined(pieces: list[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for piece in pieces:
        if joined and (joined[-1].recording, joined[-1].stop) == (piece.recording, piece.start):
            joined[-1] = joined[-1]._replace(stop=piece.stop)
        else:
            joined.append(piece)
    return joined
