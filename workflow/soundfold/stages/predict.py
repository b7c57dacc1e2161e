"""One model's frame scores for its held-out recordings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from soundfold.config.features import Features
from soundfold.data.catalogue import Audio, Recording
from soundfold.features.clock import Clock
from soundfold.features.store import read_frames, stored_features
from soundfold.models.fitted import Fitted
from soundfold.models.score_files import write_scores
from soundfold.models.scoring import scorer
from soundfold.progress import progress


def predict(product: Path, *, recordings: list[Recording], features: Features, folder: str, weights: Path) -> None:
    model = Fitted.load(weights)
    score = scorer(model)

    def scores(audio: Audio) -> Iterator[np.ndarray]:
        with stored_features(folder, audio) as stored:
            yield from score(read_frames(stored))

    distinct = {recording.audio.digest: recording.audio for recording in recordings}.values()
    scored = ((audio, scores(audio)) for audio in progress(distinct, len(distinct), "files"))
    write_scores(product, model.scale(Clock.of(features)), scored)
