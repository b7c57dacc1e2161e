"""Keras on TensorFlow, and what all networks need of them."""

import tempfile
from pathlib import Path

import numpy as np

from soundfold.core.machine import configure_tensorflow, gc_paused

configure_tensorflow()
with gc_paused():
    import keras
    import tensorflow as tf

__all__ = ["frame_totals", "keras", "onnx_bytes", "tf"]


def frame_totals(logits: tf.Tensor, targets: tf.Tensor, exclusive: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Summed cross-entropy, right answers, and their number. Targets below 0 are unknown."""
    targets = tf.cast(targets[..., -logits.shape[-1] :], tf.float32)
    known, truth = tf.cast(targets >= 0, tf.float32), tf.maximum(targets, 0.0)
    if exclusive and logits.shape[-1] > 1:
        known = known[..., 0]
        loss = -tf.reduce_sum(truth * tf.nn.log_softmax(logits), axis=-1)
        right = tf.argmax(logits, axis=-1) == tf.argmax(truth, axis=-1)
    else:
        loss = tf.nn.sigmoid_cross_entropy_with_logits(truth, logits)
        right = (logits > 0) == (truth > 0.5)
    return tf.reduce_sum(loss * known), tf.reduce_sum(tf.cast(right, tf.float32) * known), tf.reduce_sum(known)


def onnx_bytes(network: keras.Model) -> np.ndarray:
    """A network as ONNX, which runs without TensorFlow and holds no code."""
    import onnx

    network(np.zeros([size or 8 for size in network.input_shape], np.float32))  # Keras exports only what has run
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        network.export(str(path), format="onnx", verbose=False)
        return np.frombuffer(onnx.load(path).SerializeToString(), np.uint8)
