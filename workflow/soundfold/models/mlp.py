"""The multilayer perceptron. A whole epoch is one compiled call that gathers context by index."""

from collections.abc import Callable
from typing import Any

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.system import Mlp
from soundfold.errors import InputError
from soundfold.models.backend import keras, tf
from soundfold.models.fitted import Weights
from soundfold.models.losses import frame_totals, outputs_for
from soundfold.models.targets import UNKNOWN
from soundfold.models.training_set import TrainingSet
from soundfold.progress import progress

DROPOUT_MASKS = 8192
VALIDATION_BATCH = 1024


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
    """From `settings.context` frames of `size` values, side by side, to logits."""
    keras.utils.set_random_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    layers = [keras.Input((settings.context * size,))]
    for units in settings.hidden:
        layers.append(keras.layers.Dense(units, settings.activation, kernel_initializer=settings.initializer))
        if settings.dropout:
            layers.append(PooledDropout(settings.dropout, units, rng))
    return keras.Sequential([*layers, keras.layers.Dense(outputs, kernel_initializer=settings.initializer)])


def fit(training: TrainingSet, validation: TrainingSet, settings: Mlp, kind: Kind) -> Weights:
    exclusive = kind != "events"
    network = build(settings, training.frames.shape[1], outputs_for(training.targets.shape[1], exclusive))
    options = {"learning_rate": settings.learning_rate} | ({} if settings.optimizer == "sgd" else {"epsilon": 1e-8})
    optimizer = keras.optimizers.get({"class_name": settings.optimizer, "config": options})
    optimizer.build(network.trainable_variables)
    train = _epoch(network, optimizer, training, settings.batch_size, settings.context, exclusive)
    validate = _epoch(network, None, validation, VALIDATION_BATCH, settings.context, exclusive)

    rng, rows, held_out = np.random.default_rng(settings.seed), training.labelled, validation.labelled
    history: list[dict[str, float]] = []
    best, best_epoch, best_weights = -1.0, 0, None
    for epoch in progress(range(settings.epochs), settings.epochs, "epochs"):
        history.append({"loss": train(rng.permutation(rows))[0]})
        if not np.isfinite(history[-1]["loss"]):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Lower model.learning_rate.")
        if len(held_out):
            loss, accuracy = validate(held_out)
            history[-1] |= {"validation_loss": loss, "validation_accuracy": accuracy}
            if epoch > settings.stop_after_epoch:
                if accuracy > best:
                    best, best_epoch, best_weights = accuracy, epoch, network.get_weights()
                elif epoch - best_epoch > settings.patience:
                    break
    weights = best_weights or network.get_weights()
    arrays = {f"{('kernel', 'bias')[index % 2]}_{index // 2}": array for index, array in enumerate(weights)}
    kept = best_epoch + 1 if best_weights else len(history)
    facts = {"reach": margin(settings), "activation": settings.activation, "history": history, "kept_epoch": kept}
    return Weights("dense", arrays, facts)


def _epoch(
    network: keras.Model, optimizer: Any, data: TrainingSet, batch: int, context: int, exclusive: bool
) -> Callable[[np.ndarray], tuple[float, float]]:
    """A function that goes through the given rows once, and gives their mean loss and accuracy."""
    # One more row, with nothing known, fills the last batch.
    filler = len(data.targets)
    all_targets = tf.constant(np.pad(data.targets, ((0, 1), (0, 0)), constant_values=UNKNOWN))
    all_frames = tf.constant(data.frames)

    @tf.function(jit_compile=True)
    def run(frames: tf.Tensor, targets: tf.Tensor, batches: tf.Tensor) -> tf.Tensor:
        totals = tf.zeros(3)
        for step in tf.range(tf.shape(batches)[0]):
            rows = batches[step]
            around = tf.clip_by_value(rows[:, None] + tf.range(context) - context // 2, 0, filler - 1)
            inputs = tf.reshape(tf.gather(frames, around), (batch, -1))
            with tf.GradientTape() as tape:
                logits = network(inputs, training=optimizer is not None)
                loss, right, count = frame_totals(logits, tf.gather(targets, rows), exclusive)
                mean_loss = loss / count
            if optimizer is not None:
                optimizer.apply(tape.gradient(mean_loss, network.trainable_variables))
            totals += tf.stack([loss, right, count])
        return totals

    def epoch(rows: np.ndarray) -> tuple[float, float]:
        batches = np.pad(rows, (0, -len(rows) % batch), constant_values=filler).reshape(-1, batch).astype(np.int32)
        loss, right, count = run(all_frames, all_targets, batches).numpy()
        return float(loss / count), float(right / count)

    return epoch
