"""scikit-learn's diagonal Gaussian mixture, with EM steps that stay in the processor's cache."""

from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

FRAMES_PER_BLOCK = 1024
SMALLEST_FLOAT32_VARIANCE = 1e-3  # narrower components, as on digital silence, need float64


class BlockedMixture(GaussianMixture):
    """The E step hands the M step each component's count, sum and sum of squares, not every frame's shares.

    These are scikit-learn's private hooks, so a test holds the result to that of the plain class.
    """

    def _initialize(self, frames: np.ndarray, shares: np.ndarray, **_: Any) -> None:
        blocks = (slice(start, start + FRAMES_PER_BLOCK) for start in range(0, len(frames), FRAMES_PER_BLOCK))
        moments = (
            _moments(shares[block].T.astype(float), values := frames[block].astype(float), values**2)
            for block in blocks
        )
        self._m_step(frames, sum(moments, np.zeros(1)))

    def _e_step(self, frames: np.ndarray, **_: Any) -> tuple[float, np.ndarray]:
        means, variances = self.means_, self.covariances_
        dtype = np.float32 if variances.min() > SMALLEST_FLOAT32_VARIANCE else np.float64
        constant = np.log(self.weights_) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
        constant, linear, quadratic = (
            each.astype(dtype) for each in (constant[:, None], means / variances, -0.5 / variances)
        )
        likelihood, moments = 0.0, np.zeros((len(means), 1 + 2 * means.shape[1]))
        for start in range(0, len(frames), FRAMES_PER_BLOCK):
            values = frames[start : start + FRAMES_PER_BLOCK].astype(dtype, copy=False)
            squares = values**2
            shares = linear @ values.T + quadratic @ squares.T + constant
            top = shares.max(axis=0)
            shares = np.exp(np.maximum(shares - top, -60))  # subnormal numbers would slow the products down
            total = shares.sum(axis=0)
            likelihood += float((top + np.log(total)).sum(dtype=np.float64))
            moments += _moments(shares / total, values, squares)
        return likelihood / len(frames), moments

    def _m_step(self, frames: np.ndarray, moments: np.ndarray, **_: Any) -> None:
        counts = moments[:, :1] + 10 * np.finfo(np.float64).eps
        self.means_, mean_squares = np.hsplit(moments[:, 1:] / counts, 2)
        self.covariances_ = np.maximum(mean_squares - self.means_**2, 0) + self.reg_covar
        self.weights_, self.precisions_cholesky_ = counts[:, 0] / counts.sum(), self.covariances_**-0.5


def _moments(shares: np.ndarray, values: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.hstack([shares.sum(axis=1, keepdims=True), shares @ values, shares @ squares])
