"""k-means, to start a mixture from. A seed gives the clusters that it gives in scikit-learn."""

import numpy as np

FRAMES_PER_BLOCK = 4096
MOST_ROUNDS = 300
SETTLED_BELOW = 1e-4  # the centres' squared moves in one round, as a share of the frames' variance


def cluster(frames: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
    """Each frame's cluster. A frame is looked at again only once the centres have moved as far as its lead."""
    norms = np.einsum("ij,ij->i", frames, frames)
    variance = (norms.mean(dtype=np.float64) - np.square(frames.mean(axis=0, dtype=np.float64)).sum()) / frames.shape[1]
    centres = _spread_out(frames, norms, count, rng)
    labels, leads = np.full(len(frames), -1), np.zeros(len(frames), np.float32)
    sums, sizes, settled = np.zeros(centres.shape), np.zeros((count, 1)), False
    for rounds in range(MOST_ROUNDS + 1):
        unsure = np.flatnonzero(leads <= 0)
        for rows in np.split(unsure, range(FRAMES_PER_BLOCK, len(unsure), FRAMES_PER_BLOCK)):
            values = frames.take(rows, axis=0)
            nearest, leads[rows] = _nearest(values, norms[rows], centres)
            moved = np.flatnonzero(nearest != labels[rows])
            clusters = np.arange(count)[:, None]
            changes = (clusters == nearest[moved]).astype(np.float64) - (clusters == labels[rows[moved]])
            sums += changes @ values[moved]
            sizes += changes.sum(axis=1, keepdims=True)
            labels[rows] = nearest
        if settled or rounds == MOST_ROUNDS:
            break
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres).astype(np.float32)
        moves, centres = np.linalg.norm(means - centres, axis=1), means
        leads -= (moves + moves.max())[labels]
        settled = moves @ moves <= SETTLED_BELOW * max(variance, 0)
    return labels


def _nearest(frames: np.ndarray, norms: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's nearest centre, and its lead: how much further the next one is."""
    partial, rows = frames @ (-2 * centres.T), np.arange(len(frames))
    partial += np.square(centres).sum(axis=1)
    nearest = partial.argmin(axis=1)
    least = partial[rows, nearest]
    partial[rows, nearest] = np.inf
    first, second = np.sqrt(np.maximum(norms + np.stack([least, partial[rows, partial.argmin(axis=1)]]), 0))
    return nearest, second - first


def _spread_out(frames: np.ndarray, norms: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
    """Greedy k-means++: frames are drawn by their squared distance, and the best of a few becomes a centre."""
    chosen, closest = [], np.full(len(frames), np.inf, np.float32)
    drawn = np.array([int(rng.random_sample() * len(frames))])
    while True:
        options = (-2 * frames[drawn]) @ frames.T + norms + norms[drawn, None]
        np.minimum(np.maximum(options, 0, out=options), closest, out=options)
        best = options.sum(axis=1, dtype=np.float64).argmin()
        chosen.append(drawn[best])
        if len(chosen) == count:
            return frames[chosen]
        closest = options[best]
        reached = np.cumsum(closest, dtype=np.float64)
        drawn = np.searchsorted(reached, rng.random_sample(2 + int(np.log(count))) * reached[-1])
