"""Dropout from a pool of masks."""

import numpy as np

from soundfold.models.networks.backend import keras, tf

MASKS = 8192


class PooledDropout(keras.layers.Layer):
    """Each frame draws one of many ready masks. A random number for every unit would cost a third of an MLP's time."""

    def __init__(self, rate: float, units: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.masks = tf.constant((rng.random((MASKS, units)) >= rate) / (1 - rate), tf.float32)
        self.seeds = keras.random.SeedGenerator(int(rng.integers(2**31)))

    def call(self, values: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Drop some of `values`, in training only."""
        if not training:
            return values
        return values * tf.gather(self.masks, keras.random.randint(tf.shape(values)[:-1], 0, MASKS, seed=self.seeds))
