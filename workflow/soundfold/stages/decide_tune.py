"""One system's decision settings for one split, chosen on audio that the scoring models did not train on."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.features import Features
from soundfold.config.system import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Recording
from soundfold.features.clock import Clock
from soundfold.features.store import read_frames, stored_features
from soundfold.files import write_text
from soundfold.models.fitted import Fitted
from soundfold.models.probability import Scale
from soundfold.models.score_files import open_scores
from soundfold.models.scoring import scorer
from soundfold.models.validation import split_validation
from soundfold.tuning import Scored, tune_events, tune_segments

MOST_FRAMES, MOST_VALUES, MOST_RECORDINGS = 2**21, 2**26, 3000  # beyond these, a sample says as much


def tune_decisions(
    product: Path,
    *,
    recordings: list[Recording],
    kind: Kind,
    classes: list[str],
    features: Features,
    folder: str,
    weights: list[Path],
    share: float,
    seed: int,
    held_out: dict[str, list[Path]],
    decision: Decision,
    tuning: Tuning,
    scoring: Scoring,
) -> None:
    """For a fold, on its validation data: `share` and `seed` are those that its `weights` were trained with.

    The final model has none, and is tuned on each fold's `held_out` scores.
    """
    clock = Clock.of(features)
    if held_out:
        tested = _sample([each for each in recordings if each.fold in held_out], classes, clock)
        scored = [each for fold, paths in held_out.items() for path in paths for each in _read(path, tested, fold)]
        log = scored[0].scale.log
    else:
        scored = []
        for model in map(Fitted.load, weights):
            log = model.scale(clock).log
            seen = [each.seen_for(model.classes) for each in recordings]
            validation = split_validation([each for each in seen if each.classes], share, seed)[1]
            scored += _score(model, _sample(validation, classes, clock), folder, clock)

    scale, unproven = Scale(tuple(classes), kind, log, clock), list[str]()
    if kind == "segments":
        rules = dict.fromkeys(classes, tune_segments(recordings, scored, decision, tuning))
    else:
        rules, unproven = tune_events(recordings, scored, scale, decision, tuning, scoring)
    content = {"rules": {label: rule.model_dump() for label, rule in rules.items()}, "unproven": unproven}
    write_text(product, json.dumps(content, indent=2))


def _sample(recordings: list[Recording], classes: list[str], clock: Clock) -> list[Recording]:
    frames = sum(clock.frames_in(each.audio.seconds) for each in recordings)
    excess = max(frames / MOST_FRAMES, frames * len(classes) / MOST_VALUES, len(recordings) / MOST_RECORDINGS)
    return split_validation(recordings, 1 / excess, 0)[1] if excess > 1 else recordings


def _score(model: Fitted, recordings: list[Recording], folder: str, clock: Clock) -> Iterator[Scored]:
    score = scorer(model)
    for recording in recordings:
        with stored_features(folder, recording.audio) as stored:
            yield Scored(recording, model.scale(clock), np.concatenate(list(score(read_frames(stored)))))


def _read(path: Path, recordings: list[Recording], fold: str) -> Iterator[Scored]:
    with open_scores(path) as stored:
        for recording in recordings:
            if recording.fold == fold and recording.audio in stored:
                yield Scored(recording, stored.scale, stored.whole(recording.audio))
