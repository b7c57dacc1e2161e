"""Settings of a system: features, model and decision rule. The defaults are the papers'."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from soundfold.config.base import Amount, Count, Positive, Seconds, Seed, Settings, Share
from soundfold.config.features import Features, LogMel


class Learner(Settings):
    seed: Seed = 0
    validation: Share = 0
    max_training_mb: Positive = 800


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
    def check_context(self) -> Self:
        if self.context % 2 == 0:
            raise ValueError("context must be odd, so that it has a centre.")
        return self


class Mlp(FrameLearner):
    type: Literal["mlp"] = "mlp"
    validation: Share = 0.1
    hidden: tuple[Annotated[int, Field(ge=1, le=16384)], ...] = (50, 50)
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    initializer: Literal["random_uniform", "glorot_uniform", "he_uniform"] = "random_uniform"
    dropout: Share = 0.2


class Own(FrameLearner):
    type: Literal["own"] = "own"
    file: Path
    function: str = "build"
    epochs: Count = 20
    stop_after_epoch: Annotated[int, Field(ge=0)] = 0


class ScoreTables(Learner):
    type: Literal["scores"] = "scores"
    folder: Path


class Gmm(Learner):
    type: Literal["gmm"] = "gmm"
    components: Annotated[int, Field(ge=1, le=4096)] = 16
    covariance: Literal["diag", "spherical", "full"] = "diag"
    iterations: Count = 40
    tolerance: Annotated[float, Field(ge=0)] = 0.001
    variance_floor: Positive = 1e-6
    starts: Count = 1


class Cnn(Learner):
    type: Literal["cnn"] = "cnn"
    width: Annotated[int, Field(ge=1, le=256)] = 16
    dropout: Share = 0.1
    crop_frames: Annotated[int, Field(ge=16, le=4096, multiple_of=4)] = 128
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 32
    learning_rate: Positive = 0.004
    weight_decay: Amount = 0.05
    steps: Count | None = None
    passes: Positive = 60
    step_range: tuple[Count, Count] = (300, 3000)
    stretch: Annotated[float, Field(ge=0, le=1)] = 0.2
    band_shift: Amount = 3
    gain_db: Annotated[float, Field(ge=0, le=40)] = 10
    equaliser_db: Annotated[float, Field(ge=0, le=20)] = 5
    mixing: Annotated[float, Field(ge=0, le=1)] = 0.5
    masked_bands: Annotated[int, Field(ge=0)] = 8


Model = Annotated[Mlp | Gmm | Cnn | Own | ScoreTables, Field(discriminator="type")]


class Decision(Settings):
    """How frame scores become labels or events. `DECISION_KEYS` says which kind uses what."""

    vote: Literal["majority", "sum"] = "majority"
    sum_seconds: Seconds = 0
    threshold: float | None = None
    median_seconds: Seconds = 0
    min_length: Seconds = 0
    min_gap: Seconds = 0
    peak: float | None = None


DECISION_KEYS = {
    "clips": ("vote",),
    "events": ("sum_seconds", "threshold", "median_seconds", "min_length", "min_gap", "peak"),
    "segments": ("sum_seconds", "threshold", "median_seconds"),
}


class Tuning(Settings):
    """Choosing the decision settings on validation data: for the best score, or for a target."""

    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    false_alarms_per_hour: Amount | None = None
    fixed: tuple[Literal["sum_seconds", "threshold", "median_seconds", "min_length", "min_gap", "peak"], ...] = ()

    @property
    def has_target(self) -> bool:
        return self.precision is not None or self.false_alarms_per_hour is not None


class System(Settings):
    features: Features = Field(default_factory=LogMel)
    model: Model
    decision: Decision = Field(default_factory=Decision)
    tune: Tuning | None = None
    per_class: bool = False
    fit_features: bool = False  # whether the rate, hop and window that are not set follow from the training data
    repeats: Annotated[int, Field(ge=1, le=100)] = 1

    @property
    def target(self) -> Tuning | None:
        return self.tune if self.tune and self.tune.has_target else None

    @model_validator(mode="after")
    def check_features(self) -> Self:
        if self.model.type == "cnn" and not getattr(self.features, "background_frames", 0):
            raise ValueError("cnn needs features of type log_mel with background_frames above 0.")
        return self
