"""The convolutional network's layers, and its training."""

import contextlib
from collections.abc import Sequence

import numpy as np

from soundfold.core.errors import InputError
from soundfold.core.kinds import Kind
from soundfold.core.machine import usable_cores
from soundfold.core.progress import progress
from soundfold.models.cnn import STRIDE, Cnn
from soundfold.models.cnn.crops import Crops
from soundfold.models.cnn.muon import Muon
from soundfold.models.learner import Weights
from soundfold.models.networks.backend import frame_totals, keras, onnx_bytes, tf
from soundfold.models.networks.dropout import PooledDropout
from soundfold.models.scorer import outputs_for
from soundfold.models.targets import LIKELY_OFF, SOMEWHERE
from soundfold.models.training_set import TrainingSet

STRIDES = ((2, 2), (1, 2), (2, 2), (1, 2))  # in time and frequency
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.5  # of the steps, in which the learning rate rises from 0 and falls to it
POINTS_IN_HISTORY = 40
LARGEST_CORRECTION = 1.5
TAG_FRAMES = 12  # averaged before a crop is pooled, so that a single frame cannot carry a tag
FIRST_SHARPNESS, LAST_SHARPNESS, SHARPENING_SHARE = 0.1, 2.0, 0.6


class FusedNormalization(keras.layers.BatchNormalization):
    """It trains with TensorFlow's fused kernel, which takes half the time of Keras's many small ones."""

    def call(self, inputs: tf.Tensor, training: bool = False, mask: None = None) -> tf.Tensor:
        """Normalise the last axis."""
        if not training:
            return super().call(inputs, training=False)
        images = inputs if inputs.ndim == 4 else tf.expand_dims(inputs, 2)
        outputs, *moments = tf.compat.v1.nn.fused_batch_norm(images, self.gamma, self.beta, epsilon=self.epsilon)
        for moving, moment in zip((self.moving_mean, self.moving_variance), moments, strict=True):
            moving.assign_add((1 - self.momentum) * (moment - moving))
        return tf.reshape(outputs, tf.shape(inputs))


def build(settings: Cnn, bands: int, outputs: int, dilations: Sequence[int]) -> keras.Model:
    """From [frames, bands, 2] to logits of [frames, outputs]."""
    layers, rng = keras.layers, np.random.default_rng([settings.seed, 1])

    def dropped(values: keras.KerasTensor) -> keras.KerasTensor:
        return PooledDropout(settings.dropout, values.shape[-1], rng)(values)

    def normalised(values: keras.KerasTensor) -> keras.KerasTensor:
        return layers.ReLU()(FusedNormalization(momentum=0.95)(values))

    inputs = values = keras.Input((None, bands, 2))
    for index, strides in enumerate(STRIDES):
        values = normalised(layers.Conv2D(settings.width * (index + 1), 3, strides, "same", use_bias=False)(values))
    values = layers.Reshape((-1, values.shape[2] * values.shape[3]))(values)
    size = 6 * settings.width
    values = normalised(layers.Dense(size, use_bias=False)(dropped(values)))
    for dilation in dilations:
        values += normalised(layers.Conv1D(size, 3, padding="same", dilation_rate=dilation, use_bias=False)(values))
    # Each step gives the logits of all the frames that it covers, which keeps boundaries sharp.
    logits = layers.Dense(STRIDE * outputs, kernel_initializer="zeros")(dropped(values))
    return keras.Model(inputs, layers.Reshape((-1, outputs))(logits))


def train_network(training: TrainingSet, settings: Cnn, kind: Kind, dilations: Sequence[int]) -> Weights:
    """Train a new network on random crops, and give it as an ONNX graph."""
    # A layer's two gradients can be computed side by side, on a core that would be idle. The weights stay the same.
    with contextlib.suppress(RuntimeError):  # TensorFlow has started already
        tf.config.threading.set_inter_op_parallelism_threads(min(2, usable_cores()))
    keras.utils.set_random_seed(settings.seed)
    crops, steps = Crops(training, settings, kind), settings.steps_for(len(training.labelled))
    network = build(settings, crops.bands, outputs_for(training.targets.shape[1], kind), dilations)
    tagged = (training.targets == SOMEWHERE).any()
    # Muon suits the hidden kernels; the first and last layer, and all vectors, take Adam.
    variables = network.trainable_variables
    kernels = [variable for variable in variables[1:-2] if variable.ndim > 1]
    others = [variables[0], *(variable for variable in variables[1:-2] if variable.ndim == 1), *variables[-2:]]
    muon, adam = Muon(kernels, settings.weight_decay), keras.optimizers.Adam(beta_2=0.99)
    adam.build(others)

    @tf.function
    def step(inputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        done = (tf.cast(adam.iterations, tf.float32) + 0.5) / steps
        rate = settings.learning_rate * tf.reduce_min([done / WARM_UP_SHARE, 1.0, (1 - done) / COOL_DOWN_SHARE])
        with tf.GradientTape() as tape:
            logits = network(inputs, training=True)
            loss = _tag_loss(logits, targets, done) if tagged else _loss(logits, targets, kind)
        of_kernels, of_others = tape.gradient(loss, (kernels, others))
        adam.learning_rate = rate
        muon.apply(of_kernels, rate)
        adam.apply(of_others)
        return loss

    losses, shown = np.zeros(steps), np.zeros((2, training.targets.shape[1]))
    for index in progress(range(steps), steps, "steps"):
        inputs, targets = crops.batch()
        losses[index] = step(inputs, targets)
        shown += _on_and_off(np.where(targets == LIKELY_OFF, 0, targets))
    if not np.isfinite(losses).all():
        raise InputError("Training diverged. Lower model.learning_rate.")
    if not kind.exclusive:
        variables[-1].assign_sub(np.tile(_overstatement(shown, _on_and_off(training.targets)), STRIDE))
    parts = np.array_split(np.arange(steps), min(steps, POINTS_IN_HISTORY))
    history = [{"step": int(part[-1]) + 1, "loss": float(losses[part].mean())} for part in parts]
    reach = max(settings.crop_frames, STRIDE * (sum(dilations) + len(STRIDES) + 1))
    log = kind.has_one_label
    facts = {"reach": reach, "step": STRIDE, "crop": settings.crop_frames, "log": log, "history": history}
    return Weights("cnn", {"onnx": onnx_bytes(network)}, facts)


def _on_and_off(targets: np.ndarray) -> np.ndarray:
    """How many frames of each class are on, and how many off."""
    return np.stack([(targets == state).reshape(-1, targets.shape[-1]).sum(axis=0) for state in (1, 0)])


def _overstatement(shown: np.ndarray, natural: np.ndarray) -> np.ndarray:
    """By how much the crops raised each class's log-odds. Undoing it all would silence a very rare class."""
    shown_odds, natural_odds = (np.log((on + 1) / (off + 1)) for on, off in (shown, natural))
    return np.clip(shown_odds - natural_odds, 0, LARGEST_CORRECTION).astype(np.float32)


def _tag_loss(logits: tf.Tensor, targets: tf.Tensor, done: tf.Tensor) -> tf.Tensor:
    """On whether each crop holds each class. Its frames are pooled by their mean at first, and later by their peaks.

    Pooled by the peaks from the start, the network settles on whatever stands out, such as a crop's edge.
    """
    sharpness = FIRST_SHARPNESS * (LAST_SHARPNESS / FIRST_SHARPNESS) ** tf.minimum(1.0, done / SHARPENING_SHARE)
    claims = (targets == 1) | (targets == SOMEWHERE)
    holds = tf.reduce_any(claims, axis=1)
    counted = tf.where(holds[:, None], claims, targets == 0)
    frames = tf.reduce_sum(tf.cast(counted, tf.float32), axis=1)
    sharpened = tf.where(counted, sharpness * tf.nn.avg_pool1d(logits, TAG_FRAMES, 1, "SAME"), -1e3)
    pooled = (tf.reduce_logsumexp(sharpened, axis=1) - tf.math.log(tf.maximum(frames, 1.0))) / sharpness
    loss, _, count = frame_totals(pooled, tf.where(frames > 0, tf.cast(holds, tf.float32), -1.0), exclusive=False)
    return loss / tf.maximum(count, 1.0)


def _loss(logits: tf.Tensor, targets: tf.Tensor, kind: Kind) -> tf.Tensor:
    if kind.has_one_label:  # a clip's label need not hold in every frame, only on the whole
        known = tf.cast(targets[..., :1] >= 0, tf.float32)
        share = known / tf.maximum(tf.reduce_sum(known, axis=1, keepdims=True), 1.0)
        logits, targets = (tf.reduce_sum(share * values, axis=1) for values in (logits, targets))
    loss, _, count = frame_totals(logits, targets, kind.exclusive)
    # Unlabelled audio may hold events. This loss is bounded, and lets go of one that sounds like the labelled ones.
    weak = tf.cast(targets[..., -logits.shape[-1] :] == LIKELY_OFF, tf.float32)
    return (loss + tf.reduce_sum(weak * tf.sigmoid(logits))) / tf.maximum(count + tf.reduce_sum(weak), 1.0)
