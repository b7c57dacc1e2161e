"""Gaussian mixtures: one for each class, or for events a positive and a negative one."""

import warnings

import numpy as np

from soundfold.config.base import Kind
from soundfold.config.system import Gmm
from soundfold.models.diagonal_em import fit_diagonal
from soundfold.models.fitted import Weights
from soundfold.models.gaussians import Mixture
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
            fit_one = fit_diagonal if settings.covariance == "diag" else _fit_other
            mixture = fit_one(frames, min(settings.components, len(frames)), settings)
            arrays |= {f"{name}_{index}": array for name, array in mixture._asdict().items()}
    return Weights("mixtures", arrays, {"mixtures": len(wanted), "log": True})


def _fit_other(frames: np.ndarray, components: int, settings: Gmm) -> Mixture:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(
        components,
        covariance_type=settings.covariance,
        tol=settings.tolerance,
        reg_covar=settings.variance_floor,
        max_iter=settings.iterations,
        n_init=settings.starts,
        random_state=settings.seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on iterations is part of the recipe
        mixture.fit(frames.astype(np.float64))
    return Mixture(mixture.weights_, mixture.means_, mixture.covariances_)
