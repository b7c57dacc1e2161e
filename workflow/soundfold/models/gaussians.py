"""The log-densities of a diagonal Gaussian mixture as one matrix product, for fitting and for scoring."""

from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


def terms_of(frames: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """[1 + 2 * values, frames]: ones, the values and their squares. Log-densities are linear in these."""
    size = frames.shape[1]
    terms = np.empty((1 + 2 * size, len(frames)), dtype)
    terms[0], terms[1 : 1 + size] = 1, frames.T
    np.square(terms[1 : 1 + size], out=terms[1 + size :])
    return terms


def slopes_of(mixture: Mixture) -> np.ndarray:
    """[components, terms]: what turns `terms_of` into each component's weighted log-density."""
    weights, means, variances = mixture
    constant = np.log(weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
    return np.hstack([constant[:, None], means / variances, -0.5 / variances])
