"""A compact convolutional network for every kind of task, trained from scratch."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from soundfold.config.base import Amount, Count, Positive, Share
from soundfold.core.kinds import EVENTS, Kind
from soundfold.core.machine import Cost
from soundfold.features.extractor import Extractor
from soundfold.io.graphs import onnx_function
from soundfold.models.learner import Fitted, Learner, Weights
from soundfold.models.normalizer import Normalizer
from soundfold.models.scorer import Scorer, frame_scorer, probabilities_of
from soundfold.models.training_set import TrainingSet

STRIDE = 4  # frames for each step of the network's upper layers
LARGEST_CONTRAST = 6
SHORT_DILATIONS = (1, 2)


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
    strange_backgrounds: Annotated[float, Field(ge=0, le=1)] = 0.4
    masked_bands: Annotated[int, Field(ge=0)] = 8

    hears_unlabelled: ClassVar[bool] = True

    def check_features(self, features: Extractor) -> None:
        if not getattr(features, "background_frames", 0):
            raise ValueError("cnn needs features of type log_mel with background_frames above 0.")

    @property
    def dilations(self) -> list[int]:
        """Of its upper layers: as many as it takes to hear a whole crop, and at least four."""
        return [2**layer for layer in range(max(4, (self.crop_frames // (4 * STRIDE)).bit_length()))]

    def steps_for(self, frames: float) -> int:
        """How many batches it trains on."""
        seen_in_a_step = self.batch_size * self.crop_frames
        return self.steps or int(np.clip(self.passes * frames / seen_in_a_step, *self.step_range))

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        from soundfold.models.cnn.network import train_network

        return train_network(training, self, kind, self.dilations)

    def fit_to_tags(self, training: TrainingSet) -> Weights:
        """With a short reach, so that it has to answer where the sound is."""
        from soundfold.models.cnn.network import train_network

        brief = self.model_copy(update={"steps": -(-self.steps_for(len(training.labelled)) // 2)})
        return train_network(training._replace(unlabelled=None), brief, EVENTS, SHORT_DILATIONS)

    def scorer(self, model: Fitted) -> Scorer:
        network, facts = onnx_function(model.weights.arrays["onnx"]), model.weights.facts

        def score(frames: np.ndarray) -> np.ndarray:
            # As in training, a recording shorter than a crop has its first and last frame repeated.
            count = len(frames)
            before = max(0, facts["crop"] - count) // 2
            after = max(facts["crop"], count + -count % facts["step"]) - count - before
            inputs = channels(np.pad(frames, ((before, after), (0, 0)), "edge"), model.normalizer)
            probabilities = probabilities_of(network(inputs[None])[0, before : before + count], model.kind)
            return np.log(np.maximum(probabilities, 1e-30)) if facts["log"] else probabilities

        return frame_scorer(score, reach=facts["reach"], step=facts["step"], log=facts["log"])

    def cost(self, frames: float, size: int, classes: int) -> Cost:
        step_seconds = 0.07 * (self.width / 16) ** 2 * self.batch_size * self.crop_frames / 4096
        return Cost(1400 + 1.3 * frames * (4 * size + classes) / 2**20, 12 + self.steps_for(frames) * step_seconds)


def channels(frames: np.ndarray, normalizer: Normalizer) -> np.ndarray:
    """From [..., bands and their background] to [..., bands, 2]: the level, and its rise over the background."""
    bands = frames.shape[-1] // 2
    result = np.empty((*frames.shape[:-1], bands, 2), np.float32)
    result[..., 0] = (frames[..., :bands] - normalizer.mean[:bands]) / normalizer.std[:bands].mean()
    result[..., 1] = np.clip(frames[..., :bands] - frames[..., bands:], -LARGEST_CONTRAST, LARGEST_CONTRAST)
    return result
