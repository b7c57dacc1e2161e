"""Running a trained model on a stream of frames. Cross-validation and prediction both come here."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from soundfold.features.streams import locally
from soundfold.models.fitted import Fitted, Weights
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
    function = {"dense": _dense, "mixtures": _mixtures}[model.weights.form](model.weights, model.kind != "events")
    reach = model.weights.facts.get("reach", 0)
    return lambda blocks: locally(map(model.normalizer.apply, blocks), function, reach=reach)


def _dense(weights: Weights, exclusive: bool) -> Callable[[np.ndarray], np.ndarray]:
    layers = [
        (weights.arrays[f"kernel_{index}"], weights.arrays[f"bias_{index}"])
        for index in range(len(weights.arrays) // 2)
    ]
    offsets = np.arange(-weights.facts["reach"], weights.facts["reach"] + 1)

    def score(frames: np.ndarray) -> np.ndarray:
        values = frames[(np.arange(len(frames))[:, None] + offsets).clip(0, len(frames) - 1)].reshape(len(frames), -1)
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


def _mixtures(weights: Weights, exclusive: bool) -> Callable[[np.ndarray], np.ndarray]:
    mixtures = [_log_likelihood(weights, index) for index in range(weights.facts["mixtures"])]

    def score(frames: np.ndarray) -> np.ndarray:
        exact = frames.astype(np.float64)  # a component on digital silence has a variance of 1e-6
        terms = np.hstack([exact, exact**2])
        values = np.stack([mixture(terms) for mixture in mixtures], axis=1)
        if exclusive:
            return (values - log_sum_exp(values)[:, None]).astype(np.float32)
        unseen = [f"weights_{index}" not in weights.arrays for index in range(0, len(mixtures), 2)]
        return np.where(unseen, UNSEEN_LOG_LIKELIHOOD, values[:, 0::2] - values[:, 1::2]).astype(np.float32)

    return score


def _log_likelihood(weights: Weights, index: int) -> Callable[[np.ndarray], np.ndarray]:
    """Of one mixture, as a function of frames and their squares, side by side."""
    if f"weights_{index}" not in weights.arrays:
        return lambda terms: np.full(len(terms), UNSEEN_LOG_LIKELIHOOD)
    shares, means, spread = (
        weights.arrays[f"{name}_{index}"].astype(np.float64) for name in ("weights", "means", "covariances")
    )
    size = means.shape[1]
    constant = np.log(shares) - size / 2 * np.log(2 * np.pi)
    if spread.ndim == 3:
        whiteners = np.linalg.inv(np.linalg.cholesky(spread))
        constant -= np.linalg.slogdet(spread)[1] / 2

        def full(terms: np.ndarray) -> np.ndarray:
            pairs = zip(means, whiteners, strict=True)
            distances = [np.square((terms[:, :size] - mean) @ whitener.T).sum(axis=1) for mean, whitener in pairs]
            return log_sum_exp(constant - np.stack(distances, axis=1) / 2)

        return full
    variances = np.broadcast_to(spread.reshape(len(means), -1), means.shape)
    constant -= (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    slopes = np.hstack([means / variances, -0.5 / variances])
    return lambda terms: log_sum_exp((slopes @ terms.T).T + constant)
