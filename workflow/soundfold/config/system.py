"""Settings of a system: features, model and decision rule. The defaults are the papers'."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from soundfold.config.base import Count, Positive, Seconds, Seed, Settings, Share
from soundfold.config.features import Features


class Learner(Settings):
    seed: Seed = 0
    validation: Share = 0
    max_training_mb: Positive = 800


class Mlp(Learner):
    type: Literal["mlp"] = "mlp"
    context: Annotated[int, Field(ge=1, le=999)] = 5
    hidden: tuple[Annotated[int, Field(ge=1, le=16384)], ...] = (50, 50)
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    initializer: Literal["random_uniform", "glorot_uniform", "he_uniform"] = "random_uniform"
    dropout: Share = 0.2
    optimizer: Literal["adam", "sgd", "rmsprop"] = "adam"
    learning_rate: Positive = 0.001
    batch_size: Annotated[int, Field(ge=1, le=65536)] = 256
    epochs: Count = 200
    validation: Share = 0.1
    stop_after_epoch: Annotated[int, Field(ge=0)] = 100
    patience: Annotated[int, Field(ge=0)] = 10

    @model_validator(mode="after")
    def check_context(self) -> Self:
        if self.context % 2 == 0:
            raise ValueError("context must be odd, so that it has a centre.")
        return self


class Gmm(Learner):
    type: Literal["gmm"] = "gmm"
    components: Annotated[int, Field(ge=1, le=4096)] = 16
    covariance: Literal["diag", "spherical", "full"] = "diag"
    iterations: Count = 40
    tolerance: Annotated[float, Field(ge=0)] = 0.001
    variance_floor: Positive = 1e-6
    starts: Count = 1


Model = Annotated[Mlp | Gmm, Field(discriminator="type")]


class Decision(Settings):
    """How frame scores become labels or events. `DECISION_KEYS` says which kind uses what."""

    vote: Literal["majority", "sum"] = "majority"
    sum_seconds: Seconds = 0
    threshold: float | None = None
    median_seconds: Seconds = 0
    min_length: Seconds = 0
    min_gap: Seconds = 0


DECISION_KEYS = {
    "clips": ("vote",),
    "events": ("sum_seconds", "threshold", "median_seconds", "min_length", "min_gap"),
    "segments": ("sum_seconds", "threshold", "median_seconds"),
}


class System(Settings):
    features: Features
    model: Model
    decision: Decision = Field(default_factory=Decision)
    per_class: bool = False
