"""Training one model on one fold, for one set of classes."""

import importlib
from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.features import Features
from soundfold.config.system import Model
from soundfold.data.catalogue import Recording
from soundfold.errors import InputError
from soundfold.features.clock import Clock
from soundfold.models.fitted import Fitted
from soundfold.models.training_set import Loader
from soundfold.models.validation import split_validation
from soundfold.stages.normalizer import read_normalizer


def train(
    product: Path,
    *,
    recordings: list[Recording],
    classes: list[str],
    kind: Kind,
    features: Features,
    folder: str,
    normalizer: Path,
    model: Model,
) -> None:
    # By name, so that a job imports only its own learner, and only that enters its source digest.
    learner = importlib.import_module(f"soundfold.models.{model.type}")
    loader = Loader(folder, read_normalizer(normalizer, classes), classes, kind, Clock.of(features))
    subsets = split_validation([recording.seen_for(classes) for recording in recordings], model.validation, model.seed)
    training, validation = (
        loader.load(subset, margin=learner.margin(model), megabytes=model.max_training_mb * share, seed=model.seed)
        for subset, share in zip(subsets, (1 - model.validation, model.validation), strict=True)
    )
    if not len(training.labelled):
        raise InputError(
            f"No reviewed audio to train {', '.join(classes[:5])} on. Review files for it in other folds too."
        )
    Fitted(tuple(classes), kind, loader.normalizer, learner.fit(training, validation, model, kind)).save(product)
