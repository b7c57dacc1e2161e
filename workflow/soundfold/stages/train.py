"""Training one model on one fold, for one set of classes."""

import importlib
import statistics
from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.features import Features
from soundfold.config.system import Model
from soundfold.data.catalogue import Recording
from soundfold.data.spans import length
from soundfold.errors import InputError
from soundfold.features.clock import Clock
from soundfold.machine import versions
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
    epochs_from: list[Path],
) -> None:
    """A final model has no validation data to stop on, and trains as long as the models in `epochs_from` did."""
    if kept := [
        facts["kept_epoch"] for path in epochs_from if "kept_epoch" in (facts := Fitted.load(path).weights.facts)
    ]:
        model = model.model_copy(update={"epochs": statistics.median_high(kept)})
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
    weights = learner.fit(training, validation, model, kind)
    hours = [sum(length(each.reviewed) for each in subset) / 3600 for subset in subsets]
    weights.facts["trained_on"] = {
        "files": len({each.name for each in subsets[0]}),
        "groups": len({each.group for each in subsets[0]}),
        "hours": round(min(hours[0], len(training.labelled) * features.hop / features.sample_rate / 3600), 6),
        "validation_hours": round(hours[1], 6),
    } | ({"epochs": weights.facts["kept_epoch"]} if "kept_epoch" in weights.facts else {})
    weights.facts["versions"] = versions()
    Fitted(tuple(classes), kind, loader.normalizer, weights).save(product)
