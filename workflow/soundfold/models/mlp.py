"""The multilayer perceptron. Keras trains it, and NumPy runs it."""

import itertools
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
import scipy
from pydantic import Field

from soundfold.config.base import Share
from soundfold.core.kinds import Kind
from soundfold.core.machine import Cost
from soundfold.models.learner import Fitted, FrameLearner, Weights
from soundfold.models.scorer import Scorer, frame_scorer, outputs_for, probabilities_of
from soundfold.models.training_set import TrainingSet

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "sigmoid": lambda values: scipy.special.expit(values),
}


class Mlp(FrameLearner):
    type: Literal["mlp"] = "mlp"
    validation: Share = 0.1
    hidden: tuple[Annotated[int, Field(ge=1, le=16384)], ...] = (50, 50)
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    initializer: Literal["random_uniform", "glorot_uniform", "he_uniform"] = "random_uniform"
    dropout: Share = 0.2

    def build(self, size: int, outputs: int) -> Any:
        """A Keras model from `context` frames of `size` values to logits."""
        from soundfold.models.networks.backend import keras
        from soundfold.models.networks.dropout import PooledDropout

        keras.utils.set_random_seed(self.seed)
        rng = np.random.default_rng(self.seed)
        layers = [keras.Input((self.context, size)), keras.layers.Flatten()]
        for units in self.hidden:
            layers.append(keras.layers.Dense(units, self.activation, kernel_initializer=self.initializer))
            if self.dropout:
                layers.append(PooledDropout(self.dropout, units, rng))
        return keras.Sequential([*layers, keras.layers.Dense(outputs, kernel_initializer=self.initializer)])

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        from soundfold.models.networks.frame_training import train_on_frames

        network = self.build(training.frames.shape[1], outputs_for(training.targets.shape[1], kind))
        facts = train_on_frames(network, training, validation, self, kind.exclusive)
        arrays, values = dict[str, np.ndarray](), network.get_weights()
        for layer, (kernel, bias) in enumerate(zip(values[0::2], values[1::2], strict=True)):
            arrays |= {f"kernel_{layer}": kernel, f"bias_{layer}": bias}
        return Weights("dense", arrays, facts)

    def scorer(self, model: Fitted) -> Scorer:
        arrays, activation = model.weights.arrays, ACTIVATIONS[self.activation]
        *hidden, last = ((arrays[f"kernel_{layer}"], arrays[f"bias_{layer}"]) for layer in range(len(arrays) // 2))

        def score(frames: np.ndarray) -> np.ndarray:
            values = self.in_context(model, frames).reshape(len(frames), -1)
            for kernel, bias in hidden:
                values = activation(values @ kernel + bias)
            return probabilities_of(values @ last[0] + last[1], model.kind)

        return frame_scorer(score, reach=self.margin)

    def cost(self, frames: float, size: int, classes: int) -> Cost:
        widths = (self.context * size, *self.hidden, classes)
        weights = sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))
        epochs = min(self.epochs, self.stop_after_epoch + 2 * self.patience) if self.stops_early else self.epochs
        seconds = frames * epochs * (weights / 1.5e10 + 1e-4 / self.batch_size)
        return Cost(1100 + frames * (4 * size + classes + 60) / 2**20, 8 + seconds)
