"""The multilayer perceptron."""

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.system import Mlp
from soundfold.models.backend import keras, tf
from soundfold.models.fitted import Weights
from soundfold.models.frame_training import train_on_frames
from soundfold.models.probability import outputs_for
from soundfold.models.training_set import TrainingSet

DROPOUT_MASKS = 8192


class PooledDropout(keras.layers.Layer):
    """Each frame draws one of many ready masks. A random number for every unit would cost a third of the time."""

    def __init__(self, rate: float, units: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.masks = tf.constant((rng.random((DROPOUT_MASKS, units)) >= rate) / (1 - rate), tf.float32)
        self.seeds = keras.random.SeedGenerator(int(rng.integers(2**31)))

    def call(self, values: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return values
        return values * tf.gather(self.masks, keras.random.randint(values.shape[:1], 0, DROPOUT_MASKS, seed=self.seeds))


def margin(settings: Mlp) -> int:
    return settings.context // 2


def build(settings: Mlp, size: int, outputs: int) -> keras.Model:
    """From `settings.context` frames of `size` values to logits."""
    keras.utils.set_random_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    layers = [keras.Input((settings.context, size)), keras.layers.Flatten()]
    for units in settings.hidden:
        layers.append(keras.layers.Dense(units, settings.activation, kernel_initializer=settings.initializer))
        if settings.dropout:
            layers.append(PooledDropout(settings.dropout, units, rng))
    return keras.Sequential([*layers, keras.layers.Dense(outputs, kernel_initializer=settings.initializer)])


def fit(training: TrainingSet, validation: TrainingSet, settings: Mlp, kind: Kind) -> Weights:
    exclusive = kind != "events"
    network = build(settings, training.frames.shape[1], outputs_for(training.targets.shape[1], exclusive))
    facts = train_on_frames(network, training, validation, settings, exclusive)
    arrays = {
        f"{('kernel', 'bias')[index % 2]}_{index // 2}": array for index, array in enumerate(network.get_weights())
    }
    return Weights("dense", arrays, facts | {"activation": settings.activation})
