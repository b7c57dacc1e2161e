"""Choosing the weights of an ensemble's members, on scores of audio that they did not train on.

There is seldom much of that, and the best mix on it is mostly luck. So the weights start from how well each member
does alone, and move only as far as the errors that this saves stand out from chance.
"""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.config.task import Scoring
from soundfold.core.files import write_text
from soundfold.core.kinds import Kind
from soundfold.core.recordings import reviewed_events
from soundfold.inference.tuning import Scored
from soundfold.metrics.measures import precision_recall
from soundfold.models.mix import aligned_logits, mixed_layout
from soundfold.models.targets import SOMEWHERE, UNKNOWN, frame_targets

PARTS = 24  # of the whole weight
SKILL_POWER, FINEST_FACTORS = 3, {"event": 2.0, "segment": 1.25}  # of a member's share at the start, for events
UNSEEN_ERROR = 0.02  # that a member may have, however few it shows
DISTANCE_COST = 4  # in standard errors, for the squared distance from the start
LEAST_GAIN, LEAST_ERRORS_SAVED = 0.02, 0.1  # that keep a member in the final model; the first as a share of the errors
SHARPNESS = (0.5, 1, 2, 4)
MOST_VALUES = 2**22  # of one member's, to weigh on
Parts = tuple[int, ...]


class Choice(NamedTuple):
    """What was chosen for one split."""

    weights: dict[str, float]  # of every member; 0 for one that is left out
    errors: dict[str, float]  # each member's alone, on the data that chose

    @property
    def mix(self) -> dict[str, float]:
        """The weights of the members that are kept."""
        return {name: weight for name, weight in self.weights.items() if weight}

    def write(self, path: Path) -> None:
        """Write it as JSON."""
        write_text(path, json.dumps(self._asdict(), indent=2))

    @classmethod
    def read(cls, path: str | Path) -> Choice:
        """Read what `write` wrote."""
        return cls(**json.loads(Path(path).read_bytes()))


class Trials:
    """The members' logits beside the truth, and the error of any mix of them."""

    def __init__(self, scored: Sequence[Mapping[str, Scored]], kind: Kind, scoring: Scoring) -> None:
        size = sum(max(own.scores.size for own in members.values()) for members in scored)
        parts = [_trial(members, kind, scoring, math.ceil(size / MOST_VALUES)) for members in scored]
        logits, targets, starts = zip(*parts, strict=True)
        self.kind, self.logits, self.targets = kind, np.concatenate(logits, axis=1), np.concatenate(targets)
        self.starts = np.flatnonzero(np.concatenate(starts))
        self.truth = np.maximum.reduceat(self.targets, self.starts) if len(self.starts) else self.targets
        recordings = (next(iter(members.values())).recording for members in scored)
        self.events = sum(len(reviewed_events(each.events, each)) for each in recordings)

    def error(self, weights: np.ndarray) -> float:
        """Half the Brier score at the best sharpness; for events, 1 less the average precision of segments or tags."""
        logits = np.tensordot(weights.astype(np.float32), self.logits, 1)
        if not len(logits):
            return 0.0
        if self.kind.exclusive:
            misses = (scipy.special.softmax(factor * logits, axis=1) - self.targets for factor in SHARPNESS)
            return min(float(np.square(each).sum(axis=1).mean()) / 2 for each in misses)
        highest = np.maximum.reduceat(logits, self.starts)
        curves = [
            precision_recall(truth[truth != UNKNOWN] == 1, scores[truth != UNKNOWN])
            for truth, scores in zip(self.truth.T, highest.T, strict=True)
            if (truth == 1).any()
        ]
        return 1 - float(np.mean([precision @ np.diff(recall, prepend=0) for recall, precision in curves] or [1]))


def weigh(
    scored: Sequence[Mapping[str, Scored]],
    hops: Mapping[str, float],
    kind: Kind,
    scoring: Scoring,
    *,
    dearest_first: Sequence[str] = (),
) -> Choice:
    """`scored` has each member's scores for each recording, and `hops` each member's step.

    Those in `dearest_first` are then left out if they add nothing. That takes held-out scores of all the data:
    validation data is too like the training data to show what a member does for unfamiliar audio.
    """
    names, start = list(hops), np.ones(len(hops))
    if kind.detects_events:  # the finest member has to say when, which counts most where onsets are scored
        start[np.argmin(list(hops.values()))] = FINEST_FACTORS[scoring.headline]
    if not scored:
        return Choice(dict(zip(names, (start / start.sum()).tolist(), strict=True)), {})
    trials = Trials(scored, kind, scoring)
    alone = np.array([trials.error(weights) for weights in np.eye(len(names))])
    # Validation events resemble training events, and a network that has learnt those by heart shows hardly an error.
    start *= np.maximum(1 - alone, 0.01) ** SKILL_POWER if not kind.exclusive else (alone + UNSEEN_ERROR) ** -2.0
    start /= start.sum()

    @cache
    def error(parts: Parts) -> float:
        return trials.error(np.array(parts) / sum(parts))

    def cost(parts: Parts) -> float:
        # Twice the root of a count of errors varies by about 1, however large the count.
        distance = np.square(np.array(parts) / sum(parts) - start).sum()
        return 2 * math.sqrt(1 + trials.events * error(parts)) + DISTANCE_COST * float(distance)

    def settled(parts: Parts, free: Sequence[int]) -> Parts:
        while cost(best := min(_neighbours(parts, free), key=cost, default=parts)) < cost(parts):
            parts = best
        return parts

    parts = settled(tuple(np.maximum(1, np.round(PARTS * start)).astype(int).tolist()), range(len(names)))
    tolerated = (1 + LEAST_GAIN) * error(parts) + LEAST_ERRORS_SAVED / max(1, trials.events)
    for index in map(names.index, dearest_first):
        if parts[index] and (others := [other for other, part in enumerate(parts) if part and other != index]):
            fewer = settled(_moved(parts, index, others[0], parts[index]), others)
            parts = fewer if error(fewer) <= tolerated else parts
    weights = {name: part / sum(parts) for name, part in zip(names, parts, strict=True)}
    return Choice(weights, dict(zip(names, alone.tolist(), strict=True)))


def _neighbours(parts: Parts, free: Sequence[int]) -> list[Parts]:
    pairs = itertools.permutations(free, 2)
    return [_moved(parts, giver, taker, step) for giver, taker in pairs for step in (1, 4) if parts[giver] >= step]


def _moved(parts: Parts, giver: int, taker: int, step: int) -> Parts:
    return tuple(part + step * ((index == taker) - (index == giver)) for index, part in enumerate(parts))


def _trial(
    members: Mapping[str, Scored], kind: Kind, scoring: Scoring, stride: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One recording's logits and targets on its reviewed frames, and which of those start a segment."""
    layouts, recording = {name: own.layout for name, own in members.items()}, next(iter(members.values())).recording
    layout = mixed_layout(layouts)
    logits = np.hstack(list(aligned_logits({name: [own.scores] for name, own in members.items()}, layouts)))
    targets = frame_targets(recording, layout.classes, kind, layout.clock, logits.shape[1])
    frames = np.flatnonzero((targets != UNKNOWN).any(axis=1))[::stride]
    if recording.weak:  # the file is one segment
        return logits[:, frames], np.where(targets == SOMEWHERE, 1, targets)[frames], frames == frames[:1]
    if not kind.timed and len(frames):
        return logits[:, frames].mean(axis=1, keepdims=True), targets[frames[:1]], np.ones(1, bool)
    segments = (frames + 0.5) * layout.clock.hop_seconds // scoring.segment_seconds
    return logits[:, frames], targets[frames], np.diff(segments, prepend=-1) > 0
