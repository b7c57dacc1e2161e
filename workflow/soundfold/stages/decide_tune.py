"""One model's decision settings, chosen on the validation part of its training data."""

import json
from pathlib import Path

import numpy as np

from soundfold.config.features import Features
from soundfold.config.system import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Recording
from soundfold.features.clock import Clock
from soundfold.features.store import read_frames, stored_features
from soundfold.files import write_text
from soundfold.models.fitted import Fitted
from soundfold.models.scoring import scorer
from soundfold.models.validation import split_validation
from soundfold.progress import progress
from soundfold.tuning import Scored, tune_events, tune_segments


def tune_decisions(
    product: Path,
    *,
    recordings: list[Recording],
    features: Features,
    folder: str,
    weights: Path,
    share: float,
    seed: int,
    decision: Decision,
    tuning: Tuning,
    scoring: Scoring,
) -> None:
    """`share` and `seed` are the model's own, so that this is the very data that it did not train on."""
    model = Fitted.load(weights)
    score, scale = scorer(model), model.scale(Clock.of(features))
    seen = [recording.seen_for(model.classes) for recording in recordings]
    validation = []
    for recording in split_validation(seen, share, seed)[1]:
        with stored_features(folder, recording.audio) as stored:
            validation.append(Scored(recording, np.concatenate(list(score(read_frames(stored))))))

    if model.kind == "segments":
        rules = dict.fromkeys(model.classes, tune_segments(seen, validation, scale, decision, tuning))
    else:
        rules = {}
        for column, label in enumerate(progress(model.classes, len(model.classes), "classes")):
            own = [Scored(each, scores[:, [column]]) for each, scores in validation if each.reviewed_for(label)]
            rules[label] = tune_events(seen, own, scale._replace(classes=(label,)), decision, tuning, scoring)
    write_text(product, json.dumps({label: rule.model_dump() for label, rule in rules.items()}, indent=2))
