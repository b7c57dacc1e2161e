"""Intervals from resampling whole groups, because the files of one group are not independent."""

import math
from collections.abc import Iterator

import numpy as np
import scipy

RESAMPLES = 1000
FEWEST_GROUPS = 8
WEIGHTS_AT_ONCE = 2**22


def resampled_weights(groups: int) -> Iterator[np.ndarray]:
    """How often each group is drawn, in blocks of [resamples, groups]. The same on every call, so systems pair up."""
    rng, step = np.random.default_rng(0), max(1, WEIGHTS_AT_ONCE // groups)
    for done in range(0, RESAMPLES, step):
        draws = rng.integers(groups, size=(min(step, RESAMPLES - done), groups))
        yield np.stack([np.bincount(row, minlength=groups) for row in draws]).astype(np.float64)


def share_interval(hits: np.ndarray, trials: np.ndarray) -> tuple[float, float, float]:
    """A share and its 95 % interval, from each group's counts.

    It is Korn and Graubard's: the exact binomial one, for as few trials as the spread between the groups is worth.
    """
    total, groups = float(trials.sum()), int((trials > 0).sum())
    share = float(hits.sum()) / total if total else math.nan
    if groups < 2:
        return share, math.nan, math.nan
    variance = groups / (groups - 1) * float(np.square(hits - share * trials).sum()) / total**2
    worth = min(total, share * (1 - share) / variance) if variance else total
    worth *= (scipy.special.stdtrit(total - 1, 0.975) / scipy.special.stdtrit(groups - 1, 0.975)) ** 2
    return share, *binomial_interval(share, worth)


def binomial_interval(share: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's, at 95 %."""
    low = scipy.special.betaincinv(share * trials, (1 - share) * trials + 1, 0.025) if share > 0 else 0
    high = scipy.special.betaincinv(share * trials + 1, (1 - share) * trials, 0.975) if share < 1 else 1
    return float(low), float(high)


def interval(resampled: np.ndarray, groups: int) -> tuple[float, float]:
    """The 95 % percentile interval, widened as Student's t widens a normal one; plain ones are too narrow."""
    values = resampled[np.isfinite(resampled)]
    if groups < FEWEST_GROUPS or len(values) < len(resampled) / 2:
        return math.nan, math.nan
    student = scipy.special.stdtrit(groups - 1, 0.975)
    tail = scipy.special.ndtr(-student * math.sqrt(groups / (groups - 1)))
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)
