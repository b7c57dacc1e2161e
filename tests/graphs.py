"""Tiny encoders of our own, which measure the level at a few pitches."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from builders import PITCHES, RATE

FRAME = 80
TONES = (*PITCHES.values(), 1000, 3300)


def basis(rate=RATE):
    """[FRAME, tones and their two phases]"""
    phases = 2 * np.pi * np.outer(np.arange(FRAME) / rate, TONES)
    return (np.hanning(FRAME)[:, None] * np.hstack([np.cos(phases), np.sin(phases)])).astype(np.float32)


def levels(window, rate=RATE):
    """What the graphs compute."""
    return np.log(np.square(window.reshape(-1, FRAME) @ basis(rate)).mean(axis=0) + 1e-3)


def onnx_encoder(path, window=1600, *, rate=RATE, values=10):
    constants = {
        "by_frame": np.array([1, -1, FRAME]),
        "basis": np.tile(basis(rate), values)[:, :values],
        "floor": np.float32(1e-3),
    }
    nodes = [
        helper.make_node("Reshape", ["inputs", "by_frame"], ["frames"]),
        helper.make_node("MatMul", ["frames", "basis"], ["waves"]),
        helper.make_node("Mul", ["waves", "waves"], ["powers"]),
        helper.make_node("ReduceMean", ["powers"], ["means"], axes=[1], keepdims=0),
        helper.make_node("Add", ["means", "floor"], ["raised"]),
        helper.make_node("Log", ["raised"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "levels",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["batch", window])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("embedding", "powers")],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.write_bytes(model.SerializeToString())
    return path


def tflite_encoder(path, window=1600):
    """With a classifier on top, as published ones have."""
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec([1, window])])
    def classify(samples):
        powers = tf.square(tf.reshape(samples, (-1, FRAME)) @ basis())
        return tf.nn.softmax(tf.math.log(tf.reduce_mean(powers, axis=0, keepdims=True) + 1e-3, name="embedding"))

    converter = tf.lite.TFLiteConverter.from_concrete_functions([classify.get_concrete_function()], classify)
    path.write_bytes(converter.convert())
    return path


def described(file, **changes):
    """The settings of `features` for one of these files."""
    settings = {"sample_rate": RATE, "window_ms": 200, "hop_ms": 100, "output": "embedding"}
    return {"type": "encoder", "file": str(file), **settings, **changes}


def tiny_system(folder, *, deaf=False, **changes):
    """A `deaf` one listens between the pitches."""
    file = onnx_encoder(
        folder / ("deaf.onnx" if deaf else "tiny.onnx"), **({"rate": 2700, "values": 1} if deaf else {})
    )
    return {"features": described(file, **changes), "model": {"type": "head", "regularisation": 1}}
