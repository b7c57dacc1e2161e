"""Training a network on single frames. A whole epoch is one compiled call that gathers context by index."""

from collections.abc import Callable
from typing import Any

import numpy as np

from soundfold.core.errors import InputError
from soundfold.core.progress import progress
from soundfold.models.learner import FrameLearner
from soundfold.models.networks.backend import frame_totals, keras, tf
from soundfold.models.targets import UNKNOWN
from soundfold.models.training_set import TrainingSet

VALIDATION_BATCH = 1024


def train_on_frames(
    network: keras.Model,
    training: TrainingSet,
    validation: TrainingSet,
    settings: FrameLearner,
    exclusive: bool,
    *,
    compiled: bool = True,
) -> dict[str, Any]:
    """Leaves the best weights in `network`, and gives the facts of the training. XLA cannot compile every layer."""
    optimizer = optimizer_for(network, settings)
    train = epoch_function(network, optimizer, training, settings.batch_size, exclusive, compiled)
    validate = epoch_function(network, None, validation, VALIDATION_BATCH, exclusive, compiled)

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
    if best_weights:
        network.set_weights(best_weights)
    return {"history": history, "kept_epoch": best_epoch + 1 if best_weights else len(history)}


def optimizer_for(network: keras.Model, settings: FrameLearner) -> Any:
    """The Keras optimizer that the settings name, built for the network."""
    options = {"learning_rate": settings.learning_rate} | ({} if settings.optimizer == "sgd" else {"epsilon": 1e-8})
    optimizer = keras.optimizers.get({"class_name": settings.optimizer, "config": options})
    optimizer.build(network.trainable_variables)
    return optimizer


def epoch_function(
    network: keras.Model, optimizer: Any, data: TrainingSet, batch: int, exclusive: bool, compiled: bool
) -> Callable[[np.ndarray], tuple[float, float]]:
    """A function that goes through the given rows once, and gives their mean loss and accuracy."""
    # One more row, with nothing known, fills the last batch.
    filler, context = len(data.targets), network.input_shape[1]
    all_targets = tf.constant(np.pad(data.targets, ((0, 1), (0, 0)), constant_values=UNKNOWN))
    # tf.constant would make two more copies of them.
    all_frames = tf.identity(tf.experimental.dlpack.from_dlpack(data.frames.__dlpack__()))

    @tf.function(jit_compile=compiled)
    def run(frames: tf.Tensor, targets: tf.Tensor, batches: tf.Tensor) -> tf.Tensor:
        totals = tf.zeros(3)
        for step in tf.range(tf.shape(batches)[0]):
            rows = batches[step]
            around = tf.clip_by_value(rows[:, None] + tf.range(context) - context // 2, 0, filler - 1)
            inputs = tf.gather(frames, around)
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
