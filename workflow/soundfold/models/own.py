"""Someone's own model: a Python file whose function returns a Keras model or a scikit-learn estimator."""

import os
import runpy
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from soundfold.config.base import Count
from soundfold.core.errors import InputError
from soundfold.core.kinds import Kind
from soundfold.core.machine import configure_tensorflow
from soundfold.core.source import script_digest
from soundfold.io.graphs import onnx_function
from soundfold.models.learner import Fitted, FrameLearner, Weights
from soundfold.models.scorer import Scorer, frame_scorer, outputs_for, probabilities_of
from soundfold.models.targets import UNKNOWN
from soundfold.models.training_set import TrainingSet

FRAMES_COMPARED = 1000
MOST_DISAGREEMENT = 0.02  # a mean: float32 thresholds send a few frames down another branch of a tree


class Own(FrameLearner):
    type: Literal["own"] = "own"
    file: Path
    function: str = "build"
    epochs: Count = 20
    stop_after_epoch: Annotated[int, Field(ge=0)] = 0

    def identity(self) -> dict[str, Any]:
        """It is known by its code, and by that of the modules that it imports; not by where they lie."""
        return super().identity() | {"file": script_digest(self.file)}

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        configure_tensorflow()
        sys.path += [str(self.file.parent), os.getcwd()]
        build = runpy.run_path(str(self.file)).get(self.function)
        if not callable(build):
            raise InputError(f"{self.file}: has no function {self.function}(shape, outputs, seed).")
        shape = (self.context, training.frames.shape[1])
        model = build(shape, outputs_for(training.targets.shape[1], kind), self.seed)
        if hasattr(model, "trainable_variables"):
            return _fit_network(model, training, validation, self, kind)
        if hasattr(model, "get_params") and hasattr(model, "predict_proba"):
            return _fit_estimator(model, training, self, kind)
        raise InputError(
            f"{self.file}: {self.function}() returned a {type(model).__name__}. "
            "Return a Keras model, or a scikit-learn classifier that has predict_proba."
        )

    def scorer(self, model: Fitted) -> Scorer:
        graphs = {name: onnx_function(graph) for name, graph in model.weights.arrays.items()}

        def by_network(frames: np.ndarray) -> np.ndarray:
            return probabilities_of(graphs["onnx"](self.in_context(model, frames)), model.kind)

        def by_estimators(frames: np.ndarray) -> np.ndarray:
            """An estimator knows only the labels that it saw. If it saw just one, there is no graph."""
            inputs, columns = self.in_context(model, frames).reshape(len(frames), -1), []
            for index, seen in enumerate(model.weights.facts["seen"]):
                probabilities = np.zeros((len(frames), len(model.classes) if model.kind.exclusive else 2), np.float32)
                probabilities[:, seen] = graphs[f"onnx_{index}"](inputs) if len(seen) > 1 else 1
                columns.append(probabilities if model.kind.exclusive else probabilities[:, 1:])
            return np.hstack(columns)

        return frame_scorer(by_network if model.weights.form == "network" else by_estimators, reach=self.margin)


def _fit_network(network: Any, training: TrainingSet, validation: TrainingSet, settings: Own, kind: Kind) -> Weights:
    from soundfold.models.networks.backend import keras, onnx_bytes
    from soundfold.models.networks.frame_training import train_on_frames

    shape = (None, settings.context, training.frames.shape[1])
    outputs = outputs_for(training.targets.shape[1], kind)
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
    facts = train_on_frames(network, training, validation, settings, kind.exclusive, compiled=False)
    return Weights("network", {"onnx": onnx_bytes(network)}, facts)


def _fit_estimator(estimator: Any, training: TrainingSet, settings: Own, kind: Kind) -> Weights:
    """For events, a copy for each class, on the frames that were reviewed for it."""
    from sklearn.base import clone

    offsets, rows = np.arange(settings.context) - settings.margin, training.labelled
    # Estimators need the context side by side in memory, so fewer frames fit.
    most = int(settings.max_training_mb * 2**20 / (4 * settings.context * training.frames.shape[1]))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(settings.seed).choice(rows, most, replace=False))
    inputs, targets = training.frames[rows[:, None] + offsets].reshape(len(rows), -1), training.targets[rows]
    arrays, seen = {}, []
    for index, labels in enumerate([targets.argmax(axis=1)] if kind.exclusive else targets.T):
        known = labels != UNKNOWN
        seen.append(np.unique(labels[known]).tolist())
        if len(seen[-1]) > 1:
            fitted = clone(estimator).fit(inputs[known], labels[known].astype(np.int64))
            arrays[f"onnx_{index}"] = _converted(fitted, inputs[:: -(-len(inputs) // FRAMES_COMPARED)], settings)
    return Weights("estimators", arrays, {"seen": seen})


def _converted(estimator: Any, sample: np.ndarray, settings: Own) -> np.ndarray:
    from skl2onnx import to_onnx

    refusal = f"{settings.file}: {type(estimator).__name__} cannot be stored as ONNX, and soundfold stores no pickles"
    try:
        graph = np.frombuffer(to_onnx(estimator, sample[:1], options={"zipmap": False}).SerializeToString(), np.uint8)
        disagreement = np.abs(onnx_function(graph)(sample) - estimator.predict_proba(sample)).mean()
    except Exception as error:  # the converters raise all sorts
        raise InputError(f"{refusal} ({str(error).strip().splitlines()[0][:200]}). Choose another estimator.") from None
    if not disagreement < MOST_DISAGREEMENT:
        raise InputError(f"{refusal} (its converted form gives other probabilities). Choose another estimator.")
    return graph
