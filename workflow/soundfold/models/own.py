"""Someone's own model: a Python file whose function returns a Keras model or a scikit-learn estimator."""

import runpy
from typing import Any

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.system import Own
from soundfold.errors import InputError
from soundfold.models.fitted import Weights
from soundfold.models.probability import outputs_for
from soundfold.models.targets import UNKNOWN
from soundfold.models.training_set import TrainingSet

FRAMES_COMPARED = 1000
MOST_DISAGREEMENT = 0.02  # a mean: float32 thresholds send a few frames down another branch of a tree


def margin(settings: Own) -> int:
    return settings.context // 2


def fit(training: TrainingSet, validation: TrainingSet, settings: Own, kind: Kind) -> Weights:
    build = runpy.run_path(str(settings.file)).get(settings.function)
    if not callable(build):
        raise InputError(f"{settings.file}: has no function {settings.function}(shape, outputs, seed).")
    shape = (settings.context, training.frames.shape[1])
    model = build(shape, outputs_for(training.targets.shape[1], kind != "events"), settings.seed)
    if hasattr(model, "trainable_variables"):
        return _fit_network(model, training, validation, settings, kind)
    if hasattr(model, "get_params") and hasattr(model, "predict_proba"):
        return _fit_estimator(model, training, settings, kind)
    raise InputError(
        f"{settings.file}: {settings.function}() returned a {type(model).__name__}. "
        "Return a Keras model, or a scikit-learn classifier that has predict_proba."
    )


def _fit_network(network: Any, training: TrainingSet, validation: TrainingSet, settings: Own, kind: Kind) -> Weights:
    from soundfold.models.backend import keras
    from soundfold.models.export import onnx_bytes
    from soundfold.models.frame_training import train_on_frames

    shape = (None, settings.context, training.frames.shape[1])
    outputs = outputs_for(training.targets.shape[1], kind != "events")
    if not network.built:
        network.build(shape)
    if (network.input_shape, network.output_shape) != (shape, (None, outputs)):
        raise InputError(
            f"{settings.file}: the model must map {shape} to {(None, outputs)}, "
            f"not {network.input_shape} to {network.output_shape}."
        )
    last = network.layers[-1]
    if isinstance(last, keras.layers.Softmax) or getattr(last, "activation", None) in (
        keras.activations.softmax,
        keras.activations.sigmoid,
    ):
        raise InputError(f"{settings.file}: the model must give logits. Remove the activation of its last layer.")
    facts = train_on_frames(network, training, validation, settings, kind != "events", compiled=False)
    return Weights("network", {"onnx": onnx_bytes(network)}, facts)


def _fit_estimator(estimator: Any, training: TrainingSet, settings: Own, kind: Kind) -> Weights:
    """For events, a copy for each class, on the frames that were reviewed for it."""
    from sklearn.base import clone

    offsets, rows = np.arange(settings.context) - margin(settings), training.labelled
    # Estimators need the context side by side in memory, so fewer frames fit.
    most = int(settings.max_training_mb * 2**20 / (4 * settings.context * training.frames.shape[1]))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(settings.seed).choice(rows, most, replace=False))
    inputs, targets = training.frames[rows[:, None] + offsets].reshape(len(rows), -1), training.targets[rows]
    arrays, seen = {}, []
    for index, labels in enumerate(targets.T if kind == "events" else [targets.argmax(axis=1)]):
        known = labels != UNKNOWN
        seen.append(np.unique(labels[known]).tolist())
        if len(seen[-1]) > 1:
            fitted = clone(estimator).fit(inputs[known], labels[known].astype(np.int64))
            arrays[f"onnx_{index}"] = _converted(fitted, inputs[:: -(-len(inputs) // FRAMES_COMPARED)], settings)
    return Weights("estimators", arrays, {"reach": margin(settings), "seen": seen})


def _converted(estimator: Any, sample: np.ndarray, settings: Own) -> np.ndarray:
    from skl2onnx import to_onnx

    from soundfold.models.scoring import onnx_function

    refusal = f"{settings.file}: {type(estimator).__name__} cannot be stored as ONNX, and soundfold stores no pickles"
    try:
        graph = np.frombuffer(to_onnx(estimator, sample[:1], options={"zipmap": False}).SerializeToString(), np.uint8)
        disagreement = np.abs(onnx_function(graph)(sample) - estimator.predict_proba(sample)).mean()
    except Exception as error:  # the converters raise all sorts
        raise InputError(f"{refusal} ({str(error).strip().splitlines()[0][:200]}). Choose another estimator.") from None
    if not disagreement < MOST_DISAGREEMENT:
        raise InputError(f"{refusal} (its converted form gives other probabilities). Choose another estimator.")
    return graph
