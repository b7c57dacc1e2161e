"""Running a trained model on a stream of frames. Cross-validation and prediction both come here."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from soundfold.features.streams import locally
from soundfold.models.cnn_input import channels
from soundfold.models.fitted import Fitted, Weights
from soundfold.models.gaussians import Mixture, slopes_of, terms_of
from soundfold.models.probability import log_sum_exp, sigmoid

Scorer = Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
}
UNSEEN_LOG_LIKELIHOOD = -1e4


def scorer(model: Fitted) -> Scorer:
    """A function from one recording's blocks of raw features to blocks of scores, [frames, classes]."""
    forms = {"dense": _dense, "mixtures": _mixtures, "cnn": _cnn, "network": _network, "estimators": _estimators}
    function, facts = forms[model.weights.form](model), model.weights.facts
    return lambda blocks: locally(blocks, function, reach=facts.get("reach", 0), step=facts.get("step", 1))


def _with_context(model: Fitted, frames: np.ndarray) -> np.ndarray:
    """Normalised, as [frames, context, values], with the first and last frame repeated outwards."""
    offsets = np.arange(-model.weights.facts["reach"], model.weights.facts["reach"] + 1)
    return model.normalizer.apply(frames)[(np.arange(len(frames))[:, None] + offsets).clip(0, len(frames) - 1)]


def _cnn(model: Fitted) -> Callable[[np.ndarray], np.ndarray]:
    network, facts = onnx_function(model.weights.arrays["onnx"]), model.weights.facts

    def score(frames: np.ndarray) -> np.ndarray:
        # As in training, a recording shorter than a crop has its first and last frame repeated.
        count = len(frames)
        before = max(0, facts["crop"] - count) // 2
        after = max(facts["crop"], count + -count % facts["step"]) - count - before
        inputs = channels(np.pad(frames, ((before, after), (0, 0)), "edge"), model.normalizer)
        probabilities = _probabilities(network(inputs[None])[0, before : before + count], model.kind != "events")
        return np.log(np.maximum(probabilities, 1e-30)) if facts["log"] else probabilities

    return score


def _network(model: Fitted) -> Callable[[np.ndarray], np.ndarray]:
    network = onnx_function(model.weights.arrays["onnx"])
    return lambda frames: _probabilities(network(_with_context(model, frames)), model.kind != "events")


def _estimators(model: Fitted) -> Callable[[np.ndarray], np.ndarray]:
    """An estimator knows only the labels that it saw. If it saw just one, there is no graph."""
    graphs = {name: onnx_function(graph) for name, graph in model.weights.arrays.items()}
    events = model.kind == "events"

    def score(frames: np.ndarray) -> np.ndarray:
        inputs, columns = _with_context(model, frames).reshape(len(frames), -1), []
        for index, seen in enumerate(model.weights.facts["seen"]):
            probabilities = np.zeros((len(frames), 2 if events else len(model.classes)), np.float32)
            probabilities[:, seen] = graphs[f"onnx_{index}"](inputs) if len(seen) > 1 else 1
            columns.append(probabilities[:, events:])
        return np.hstack(columns)

    return score


def onnx_function(onnx: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the graph's input to its last output."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(onnx.tobytes(), options, ["CPUExecutionProvider"])
    return lambda values: session.run(None, {session.get_inputs()[0].name: values})[-1]


def _dense(model: Fitted) -> Callable[[np.ndarray], np.ndarray]:
    weights, exclusive = model.weights, model.kind != "events"
    layers = [
        (weights.arrays[f"kernel_{index}"], weights.arrays[f"bias_{index}"])
        for index in range(len(weights.arrays) // 2)
    ]

    def score(frames: np.ndarray) -> np.ndarray:
        values = _with_context(model, frames).reshape(len(frames), -1)
        for kernel, bias in layers[:-1]:
            values = ACTIVATIONS[weights.facts["activation"]](values @ kernel + bias)
        return _probabilities(values @ layers[-1][0] + layers[-1][1], exclusive)

    return score


def _probabilities(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    if not exclusive:
        return sigmoid(logits)
    if logits.shape[1] == 1:  # two classes share one sigmoid output
        return sigmoid(np.hstack([-logits, logits]))
    return np.exp(logits - log_sum_exp(logits)[:, None])


def _mixtures(model: Fitted) -> Callable[[np.ndarray], np.ndarray]:
    weights, exclusive = model.weights, model.kind != "events"
    mixtures = [_log_likelihood(weights, index) for index in range(weights.facts["mixtures"])]

    def score(frames: np.ndarray) -> np.ndarray:
        # A component on digital silence has a variance of 1e-6, which is beyond float32.
        terms = terms_of(model.normalizer.apply(frames), np.float64)
        values = np.stack([mixture(terms) for mixture in mixtures], axis=1)
        if exclusive:
            return (values - log_sum_exp(values)[:, None]).astype(np.float32)
        unseen = [f"weights_{index}" not in weights.arrays for index in range(0, len(mixtures), 2)]
        return np.where(unseen, UNSEEN_LOG_LIKELIHOOD, values[:, 0::2] - values[:, 1::2]).astype(np.float32)

    return score


def _log_likelihood(weights: Weights, index: int) -> Callable[[np.ndarray], np.ndarray]:
    """Of one mixture, as a function of the frames' terms."""
    if f"weights_{index}" not in weights.arrays:
        return lambda terms: np.full(terms.shape[1], UNSEEN_LOG_LIKELIHOOD)
    shares, means, spread = (weights.arrays[f"{name}_{index}"].astype(np.float64) for name in Mixture._fields)
    if spread.ndim < 3:
        slopes = slopes_of(Mixture(shares, means, np.broadcast_to(spread.reshape(len(means), -1), means.shape)))
        return lambda terms: log_sum_exp((slopes @ terms).T)
    size, whiteners = means.shape[1], np.linalg.inv(np.linalg.cholesky(spread))
    constant = np.log(shares) - (size * np.log(2 * np.pi) + np.linalg.slogdet(spread)[1]) / 2

    def full(terms: np.ndarray) -> np.ndarray:
        pairs = zip(means, whiteners, strict=True)
        distances = [np.square((terms[1 : 1 + size].T - mean) @ whitener.T).sum(axis=1) for mean, whitener in pairs]
        return log_sum_exp(constant - np.stack(distances, axis=1) / 2)

    return full
