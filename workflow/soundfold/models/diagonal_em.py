"""Fitting a diagonal Gaussian mixture as scikit-learn does, in blocks that stay in the processor's cache.

Importing scikit-learn takes longer than most fits. A test holds the result to its GaussianMixture.
"""

from collections.abc import Iterator

import numpy as np

from soundfold.config.system import Gmm
from soundfold.models.gaussians import Mixture, slopes_of, terms_of
from soundfold.models.kmeans import cluster

FRAMES_PER_BLOCK = 512
MOST_FRAMES_CLUSTERED = 2**17  # k-means only gives EM its start
SMALLEST_FLOAT32_VARIANCE = 1e-3  # narrower components, as on digital silence, need float64


def fit_diagonal(frames: np.ndarray, components: int, settings: Gmm) -> Mixture:
    rng = np.random.RandomState(settings.seed)
    fits = (_improved(_start(frames, components, settings, rng), frames, settings) for _ in range(settings.starts))
    return max(fits, key=lambda fit: fit[0])[1]


def _start(frames: np.ndarray, components: int, settings: Gmm, rng: np.random.RandomState) -> Mixture:
    if len(frames) > MOST_FRAMES_CLUSTERED:
        frames = frames[np.sort(rng.choice(len(frames), MOST_FRAMES_CLUSTERED, replace=False))]
    labels, clusters = cluster(frames, components, rng), np.arange(components)[:, None]
    moments = sum((clusters == labels[block]) @ terms_of(frames[block], np.float64).T for block in _blocks(frames))
    return _maximised(np.asarray(moments), settings.variance_floor)


def _improved(mixture: Mixture, frames: np.ndarray, settings: Gmm) -> tuple[float, Mixture]:
    likelihood = -np.inf
    for _ in range(settings.iterations):
        before, (likelihood, moments) = likelihood, _expected(frames, mixture)
        mixture = _maximised(moments, settings.variance_floor)
        if abs(likelihood - before) < settings.tolerance:
            break
    return likelihood, mixture


def _expected(frames: np.ndarray, mixture: Mixture) -> tuple[float, np.ndarray]:
    """The mean log-likelihood, and each component's share of the terms, summed over the frames."""
    dtype = np.float32 if mixture.covariances.min() > SMALLEST_FLOAT32_VARIANCE else np.float64
    slopes = slopes_of(mixture).astype(dtype)
    likelihood, moments = 0.0, np.zeros(slopes.shape)
    for block in _blocks(frames):
        terms = terms_of(frames[block], dtype)
        shares = slopes @ terms
        top = shares.max(axis=0)
        # Subnormal numbers would slow the product down. Their size does not matter, so float32 serves.
        shares = np.exp(np.maximum(shares - top, -60).astype(np.float32, copy=False))
        total = shares.sum(axis=0)
        likelihood += float((top + np.log(total)).sum(dtype=np.float64))
        moments += (shares / total) @ terms.T
    return likelihood / len(frames), moments


def _maximised(moments: np.ndarray, variance_floor: float) -> Mixture:
    counts = moments[:, :1] + 10 * np.finfo(np.float64).eps
    means, mean_squares = np.hsplit(moments[:, 1:] / counts, 2)
    return Mixture(counts[:, 0] / counts.sum(), means, np.maximum(mean_squares - means**2, 0) + variance_floor)


def _blocks(frames: np.ndarray) -> Iterator[slice]:
    return (slice(start, start + FRAMES_PER_BLOCK) for start in range(0, len(frames), FRAMES_PER_BLOCK))
