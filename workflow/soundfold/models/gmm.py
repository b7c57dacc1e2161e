"""Gaussian mixtures: one for each class, or where classes do not compete a positive and a negative one."""

import contextlib
import itertools
import warnings
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import scipy
from pydantic import Field

from soundfold.config.base import Amount, Count, Positive
from soundfold.core.kinds import Kind
from soundfold.core.machine import Cost
from soundfold.core.progress import progress
from soundfold.models.learner import Fitted, Learner, Weights
from soundfold.models.scorer import Scorer, frame_scorer
from soundfold.models.training_set import TrainingSet

UNSEEN_LOG_LIKELIHOOD = -1e4
PARAMETERS = ("weights", "means", "covariances")
START_FRAMES_PER_COMPONENT = 1000
FEWEST_FLOAT32_FRAMES = 30_000
SMALLEST_FLOAT32_VARIANCE = 1e-4  # narrower components, as on digital silence, need float64


class Gmm(Learner):
    type: Literal["gmm"] = "gmm"
    components: Annotated[int, Field(ge=1, le=4096)] = 16
    covariance: Literal["diag", "spherical", "full"] = "diag"
    iterations: Count = 40
    tolerance: Amount = 0.001
    variance_floor: Positive = 1e-6
    starts: Count = 1

    libraries: ClassVar[tuple[str, ...]] = ("sklearn.mixture",)

    def fit(self, training: TrainingSet, validation: TrainingSet, kind: Kind) -> Weights:
        states = (1,) if kind.exclusive else (1, 0)
        wanted = list(itertools.product(range(training.targets.shape[1]), states))
        arrays: dict[str, np.ndarray] = {}
        for index, (column, state) in enumerate(progress(wanted, len(wanted), "mixtures")):
            frames = training.frames[training.targets[:, column] == state]
            if len(frames) > 1:
                mixture = self._mixture_of(frames)
                arrays |= {f"{name}_{index}": getattr(mixture, f"{name}_") for name in PARAMETERS}
        return Weights("mixtures", arrays, {"mixtures": len(wanted)})

    def scorer(self, model: Fitted) -> Scorer:
        mixtures = [self._restored(model.weights, index) for index in range(model.weights.facts["mixtures"])]

        def score(frames: np.ndarray) -> np.ndarray:
            values = model.normalizer.apply(frames).astype(np.float64)
            unseen = np.full(len(frames), UNSEEN_LOG_LIKELIHOOD)
            likelihoods = np.stack([each(values) if each else unseen for each in mixtures], axis=1)
            if model.kind.exclusive:
                return scipy.special.log_softmax(likelihoods, axis=1).astype(np.float32)
            ratios = likelihoods[:, 0::2] - likelihoods[:, 1::2]
            return np.where([each is None for each in mixtures[0::2]], unseen[:, None], ratios).astype(np.float32)

        return frame_scorer(score, log=True)

    def cost(self, frames: float, size: int, classes: int) -> Cost:
        # scikit-learn works on all frames at once, and a class's negative mixture sees nearly all of them.
        working = frames * (8 * size + 24 * size + 48 * self.components)
        return Cost(400 + working / 2**20, 2 + frames * classes * self.iterations * self.starts * self.components / 2e7)

    def _mixture_of(self, frames: np.ndarray) -> Any:
        # float32 is nearly twice as fast, but may have to be done again. A variance that it rounds to zero raises.
        if self.covariance != "full" and len(frames) >= FEWEST_FLOAT32_FRAMES:
            with contextlib.suppress(ValueError):
                if (mixture := self._fitted_to(frames)).covariances_.min() > SMALLEST_FLOAT32_VARIANCE:
                    return mixture
        return self._fitted_to(frames.astype(np.float64))

    def _fitted_to(self, frames: np.ndarray) -> Any:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(
            min(self.components, len(frames)),
            covariance_type=self.covariance,
            tol=self.tolerance,
            reg_covar=self.variance_floor,
            n_init=self.starts,
            random_state=self.seed,
        )
        step = len(frames) // (START_FRAMES_PER_COMPONENT * self.components)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on iterations is part of the recipe
            if step > 1 and self.starts == 1:  # k-means on all frames would take nearly as long as EM
                mixture.set_params(max_iter=0, warm_start=True).fit(frames[::step])
            return mixture.set_params(max_iter=self.iterations).fit(frames)

    def _restored(self, weights: Weights, index: int) -> Callable[[np.ndarray], np.ndarray] | None:
        """One mixture's log-likelihood, or None for a class that training never saw.

        It is NumPy's, as the light install has no room for scikit-learn.
        """
        if f"weights_{index}" not in weights.arrays:
            return None
        shares, means, spread = (weights.arrays[f"{name}_{index}"].astype(np.float64) for name in PARAMETERS)
        full = self.covariance == "full"
        roots = np.linalg.inv(np.linalg.cholesky(spread)).mT if full else spread.reshape(len(means), -1) ** -0.5
        diagonals = np.diagonal(roots, axis1=1, axis2=2) if full else np.broadcast_to(roots, means.shape)
        heights = np.log(shares) + np.log(diagonals / np.sqrt(2 * np.pi)).sum(axis=1)

        def log_likelihood(values: np.ndarray) -> np.ndarray:
            if full:
                own = [np.square((values - mean) @ root).sum(axis=1) for mean, root in zip(means, roots, strict=True)]
                distances = np.stack(own, axis=1)
            else:
                scales = diagonals**2
                distances = values**2 @ scales.T - 2 * values @ (means * scales).T + (means**2 * scales).sum(axis=1)
            return scipy.special.logsumexp(heights - distances / 2, axis=1)

        return log_likelihood
