"""Keras networks as ONNX, which runs without TensorFlow and holds no code."""

import tempfile
from pathlib import Path

import numpy as np

from soundfold.models.backend import keras


def onnx_bytes(network: keras.Model) -> np.ndarray:
    import onnx

    network(np.zeros([size or 8 for size in network.input_shape], np.float32))  # Keras exports only what has run
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        network.export(str(path), format="onnx", verbose=False)
        return np.frombuffer(onnx.load(path).SerializeToString(), np.uint8)
