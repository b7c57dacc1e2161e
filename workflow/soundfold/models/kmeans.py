"""k-means, to start a mixture from. A seed takes the steps that it takes in scikit-learn."""

import numpy as np

FRAMES_PER_BLOCK = 2048
# Waiting for the last frame to settle would take ever more rounds on more frames, and EM moves them all anyway.
MOST_ROUNDS = 30
FEWEST_MOVES = 0.002  # in one round, as a share of the frames


def cluster(frames: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
    """Each frame's cluster. A frame is looked at again only once the centres have moved as far as its lead."""
    norms, clusters = np.einsum("ij,ij->i", frames, frames), np.arange(count)[:, None]
    centres = _spread_out(frames, norms, count, rng)
    labels, leads = np.zeros(len(frames), np.intp), np.zeros(len(frames), np.float32)
    sums, sizes = (clusters == 0) * frames.sum(axis=0, dtype=np.float64), (clusters == 0) * float(len(frames))
    for rounds in range(MOST_ROUNDS):
        unsure, moves = np.flatnonzero(leads <= 0), 0
        for rows in np.split(unsure, range(FRAMES_PER_BLOCK, len(unsure), FRAMES_PER_BLOCK)):
            values, before = frames.take(rows, axis=0), labels[rows]
            after, leads[rows] = _nearest(values, norms[rows], centres, before)
            moved = np.flatnonzero(after != before)
            changes = (clusters == after[moved]).astype(np.float64) - (clusters == before[moved])
            sums += changes @ values[moved]
            sizes += changes.sum(axis=1, keepdims=True)
            labels[rows], moves = after, moves + len(moved)
        if rounds and moves <= FEWEST_MOVES * len(frames):
            break
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres).astype(np.float32)
        shifts, centres = np.linalg.norm(means - centres, axis=1), means
        leads -= (shifts + shifts.max())[labels]
    return labels


def _nearest(
    frames: np.ndarray, norms: np.ndarray, centres: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's nearest centre, and its lead: how much further the next one is."""
    partial, columns = (-2 * centres) @ frames.T, np.arange(len(frames))
    partial += np.square(centres).sum(axis=1, keepdims=True)
    least, nearest = partial.min(axis=0), guesses.copy()
    wrong = np.flatnonzero(partial[guesses, columns] > least)
    nearest[wrong] = partial[:, wrong].argmin(axis=0)  # on all frames, this would be most of the work
    partial[nearest, columns] = np.inf
    first, second = np.sqrt(np.maximum(norms + np.stack([least, partial.min(axis=0)]), 0))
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
