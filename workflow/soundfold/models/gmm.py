"""Gaussian mixtures: one for each class, or for events a positive and a negative one."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from soundfold.config.base import Kind
from soundfold.config.system import Gmm
from soundfold.models.blocked_em import BlockedMixture
from soundfold.models.fitted import Weights
from soundfold.models.training_set import TrainingSet
from soundfold.progress import progress


def margin(settings: Gmm) -> int:
    return 0


def fit(training: TrainingSet, validation: TrainingSet, settings: Gmm, kind: Kind) -> Weights:
    wanted = [
        (column, state)
        for column in range(training.targets.shape[1])
        for state in ((1, 0) if kind == "events" else (1,))
    ]
    arrays: dict[str, np.ndarray] = {}
    for index, (column, state) in enumerate(progress(wanted, len(wanted), "mixtures")):
        frames = training.frames[training.targets[:, column] == state]
        if len(frames) > 1:
            mixture = _fit_mixture(frames, settings)
            arrays |= {f"{name}_{index}": getattr(mixture, f"{name}_") for name in ("weights", "means", "covariances")}
    return Weights("mixtures", arrays, {"mixtures": len(wanted), "log": True})


def _fit_mixture(frames: np.ndarray, settings: Gmm) -> GaussianMixture:
    diagonal = settings.covariance == "diag"
    mixture = (BlockedMixture if diagonal else GaussianMixture)(
        min(settings.components, len(frames)),
        covariance_type=settings.covariance,
        tol=settings.tolerance,
        reg_covar=settings.variance_floor,
        max_iter=settings.iterations,
        n_init=settings.starts,
        random_state=settings.seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on iterations is part of the recipe
        return mixture.fit(frames if diagonal else frames.astype(np.float64))
