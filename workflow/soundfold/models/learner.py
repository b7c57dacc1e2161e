"""What every type of model offers, and a trained model with its file."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from soundfold.config.base import Count, Positive, Seed, Settings, Share
from soundfold.core.kinds import EVENTS, KINDS, Kind
from soundfold.core.machine import Cost
from soundfold.features.extractor import Extractor, Filters
from soundfold.io.hdf5 import new_hdf5, open_hdf5, read_arrays, write_arrays
from soundfold.models.normalizer import Normalizer
from soundfold.models.scorer import Scorer
from soundfold.models.targets import SOMEWHERE, UNKNOWN
from soundfold.models.training_set import TrainingSet

EPOCHS_ON_TAGS = 20  # the first model only has to place the tags


class Weights(NamedTuple):
    form: str  # tells a learner's kinds of weights apart, if it has several
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]  # what scoring needs besides, and the course of training


class Fitted(NamedTuple):
    """A model for one set of classes. Its HDF5 file holds numbers and JSON, never code."""

    classes: tuple[str, ...]
    kind: Kind
    normalizer: Normalizer
    weights: Weights
    filters: Filters | None = None  # of its features; bundles of format 1 have none

    def save(self, path: Path) -> None:
        """Write it to `path`."""
        form, arrays, facts = self.weights
        with new_hdf5(path) as file:
            file["about"] = json.dumps({"classes": self.classes, "kind": self.kind.name, "form": form, "facts": facts})
            file["mean"], file["std"] = self.normalizer
            write_arrays(file, "weights", arrays)
            write_arrays(file, "filters", self.filters or {})

    @classmethod
    def load(cls, path: str | Path) -> Fitted:
        """Read what `save` wrote."""
        with open_hdf5(path) as file:
            about = json.loads(file["about"][()])
            return cls(
                tuple(about["classes"]),
                KINDS[about["kind"]],
                Normalizer(file["mean"][()], file["std"][()]),
                Weights(about["form"], read_arrays(file, "weights"), about["facts"]),
                read_arrays(file, "filters") if "filters" in file else None,
            )


class Learner(Settings):
    """A type of model. Its fields are the settings under `model`."""

    type: str
    seed: Seed = 0
    validation: Share = 0
    max_training_mb: Positive = 800

    is_trained: ClassVar[bool] = True  # else its scores come from elsewhere
    hears_unlabelled: ClassVar[bool] = False  # whether `fit` has a use for `training.unlabelled`
    libraries: ClassVar[tuple[str, ...]] = ()  # that `fit` imports, for a run's trainings to share

    @abstractmethod
    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        """Learn from `training`. `validation` may be empty."""

    def fit_to_tags(self, training: TrainingSet) -> Weights:
        """A rough model of events, from targets that may be SOMEWHERE.

        A class that has times learns from those. Any other takes its tags for true in every frame.
        """
        guesses = np.where((training.targets == 1).any(axis=0), UNKNOWN, 1).astype(np.int8)
        copied = training._replace(targets=np.where(training.targets == SOMEWHERE, guesses, training.targets))
        return self.fit(copied, training.emptied(), EVENTS)

    @abstractmethod
    def scorer(self, model: Fitted) -> Scorer:
        """What runs a model that `fit` made. It must not need TensorFlow."""

    def validation_scorer(self, model: Fitted) -> Scorer:
        """One that has not been fitted to the validation data."""
        return self.scorer(model)

    def cost(self, frames: float, size: int, classes: int) -> Cost:
        """What it takes to fit so many frames of `size` values."""
        return Cost(2000 + 4 * min(self.max_training_mb, 20 * frames * size / 2**20), 60 + frames / 1000)

    @property
    def margin(self) -> int:
        """How many frames of context a frame needs on each side in training."""
        return 0

    @property
    def stops_early(self) -> bool:
        """Whether validation data decides how long it trains."""
        return False

    def check_features(self, features: Extractor) -> None:
        """Raise a ValueError if it cannot work on these features."""


class FrameLearner(Learner):
    """A model of one frame and its neighbours."""

    context: Annotated[int, Field(ge=1, le=999)] = 5
    optimizer: Literal["adam", "sgd", "rmsprop"] = "adam"
    learning_rate: Positive = 0.001
    batch_size: Annotated[int, Field(ge=1, le=65536)] = 256
    epochs: Count = 200
    stop_after_epoch: Annotated[int, Field(ge=0)] = 100
    patience: Annotated[int, Field(ge=0)] = 10

    @model_validator(mode="after")
    def _check_context(self) -> Self:
        if self.context % 2 == 0:
            raise ValueError("context must be odd, so that it has a centre.")
        return self

    def fit_to_tags(self, training: TrainingSet) -> Weights:
        brief = self.model_copy(update={"epochs": min(self.epochs, EPOCHS_ON_TAGS)})
        return Learner.fit_to_tags(brief, training)

    @property
    def margin(self) -> int:
        return self.context // 2

    @property
    def stops_early(self) -> bool:
        return self.validation > 0 and self.epochs > self.stop_after_epoch + 1

    def in_context(self, model: Fitted, frames: np.ndarray) -> np.ndarray:
        """Normalised, as [frames, context, values], with the first and last frame repeated outwards."""
        rows = np.arange(len(frames))[:, None] + np.arange(-self.margin, self.margin + 1)
        return model.normalizer.apply(frames)[rows.clip(0, len(frames) - 1)]
