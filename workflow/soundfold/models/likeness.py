"""How much a frame is like a few examples, and unlike other audio: Fisher's discriminant, with shrinkage.

A handful of examples cannot say how a class varies. The other audio can say which differences are commonplace.
"""

import numpy as np
import scipy

SHRINKAGE = 5  # times the mean variance
EVEN, LOGITS = 0.4, 8  # the likeness from which a frame may well be of the class; and roughly the log-odds in 1 of it
DENIED_SHARE, DENIED_PRIOR = 0.6, 3  # how far the refuted hits push it away, and how many of them give half of that


class Likeness:
    def __init__(self, others: np.ndarray) -> None:
        """`others` is a sample of the audio at large, as [frames, size]."""
        self.mean = others.mean(axis=0)
        centred = others - self.mean
        covariance = (centred.T @ centred).astype(np.float64) / len(others)
        ridge = SHRINKAGE * np.trace(covariance) / len(covariance) or 1
        self._factor = scipy.linalg.cho_factor(covariance + ridge * np.eye(len(covariance)))

    def to(self, examples: np.ndarray, denied: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """The weights and bias that give the mean of the other audio 0, and the mean of `examples` 1."""
        typical = target = examples.mean(axis=0) - self.mean
        if denied is not None:
            target = typical - DENIED_SHARE * (denied - self.mean).sum(axis=0) / (len(denied) + DENIED_PRIOR)
        weights = scipy.linalg.cho_solve(self._factor, target)
        weights = (weights / max(typical @ weights, 1e-9)).astype(np.float32)
        return weights, -float(self.mean @ weights)
