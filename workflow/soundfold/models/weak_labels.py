"""Learning from tags: a first model finds where in each file its tags apply, and the real one learns those times."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy

from soundfold.core.clock import Clock
from soundfold.core.kinds import EVENTS
from soundfold.core.recordings import Event, Recording
from soundfold.io.hdf5 import FRAMES_PER_READ
from soundfold.models.learner import Fitted, Learner
from soundfold.models.scorer import Scorer
from soundfold.models.scores import ScoreLayout
from soundfold.models.targets import SOMEWHERE, UNKNOWN
from soundfold.models.training_set import TrainingSet

SMOOTHING_FRAMES, SMOOTHING_SECONDS = 12, 0.25  # whichever is less
BRIEF_FACTOR, BRIEF_SECONDS = 2, 10  # of a class's usual length; and where none is known
ON_ABOVE, OFF_BELOW = 0.55, 0.4  # shares of the way from a class's usual logit to its highest in the file


def with_brief_stretches_timed(recordings: Sequence[Recording], training: Sequence[Recording]) -> list[Recording]:
    """An example or a yes counts as an event, unless it is far longer than one and `training` can place it."""
    lengths, denied = defaultdict(list), set[str | None]()
    for each in training:
        denied.update(() if each.weak and each.events else each.classes or [None])
        for onset, offset, label in each.timed_events:
            lengths[label].append(offset - onset)
    longest = {label: BRIEF_FACTOR * statistics.median(own) for label, own in lengths.items()}

    def is_brief(event: Event) -> bool:
        return event.offset - event.onset <= longest.get(event.label, BRIEF_SECONDS) or not denied & {None, event.label}

    return [
        each._replace(weak=False) if each.round is not None and all(map(is_brief, each.events)) else each
        for each in recordings
    ]


def with_tags_placed(
    learner: Learner, training: TrainingSet, validation: TrainingSet, classes: Sequence[str], clock: Clock
) -> tuple[TrainingSet, TrainingSet]:
    """Both with times in place of their tags. The model that finds them learns from `training` alone."""
    if not any((each.targets == SOMEWHERE).any() for each in (training, validation)):
        return training, validation
    first = learner.scorer(Fitted(tuple(classes), EVENTS, training.normalizer, learner.fit_to_tags(training)))
    layout = ScoreLayout(tuple(classes), EVENTS, first.log, clock)
    return _placed(training, first, layout), _placed(validation, first, layout)


def _placed(data: TrainingSet, scorer: Scorer, layout: ScoreLayout) -> TrainingSet:
    """A tag is on around its class's highest scores in the file, off where they are low, and left open between."""
    files, logits, targets = data.rows_by_file(), np.zeros(data.targets.shape, np.float16), data.targets.copy()
    width = int(np.clip(round(layout.clock.frames_in(SMOOTHING_SECONDS)), 1, SMOOTHING_FRAMES))
    for rows in files:
        parts = np.array_split(rows, -(-len(rows) // FRAMES_PER_READ))
        blocks = scorer.score(data.frames[part] * data.normalizer.std + data.normalizer.mean for part in parts)
        own = layout.logits(np.concatenate(list(blocks)))
        logits[rows] = scipy.ndimage.uniform_filter1d(own, width, axis=0, mode="nearest")
    absent = (own[column == 0] for own, column in zip(logits.T, targets.T, strict=True))
    usual = [np.median(own) if len(own) else np.inf for own in absent]
    for rows in files:
        for column in np.flatnonzero((targets[rows] == SOMEWHERE).any(axis=0)):
            tagged = rows[targets[rows, column] == SOMEWHERE]
            scores = logits[tagged, column].astype(np.float32)
            rises = scores - min(usual[column], np.median(scores))
            on, off = rises >= ON_ABOVE * rises.max(), rises < OFF_BELOW * rises.max()
            targets[tagged, column] = np.select([on, off], [1, 0], UNKNOWN)
    return data._replace(targets=targets)
