"""What the convolutional network sees, in training and in use alike."""

import numpy as np

from soundfold.models.normalizer import Normalizer

STRIDE = 4  # frames for each step of the network's upper layers
LARGEST_CONTRAST = 6


def channels(frames: np.ndarray, normalizer: Normalizer) -> np.ndarray:
    """From [..., bands and their background] to [..., bands, 2]: the level, and its rise over the background."""
    bands = frames.shape[-1] // 2
    result = np.empty((*frames.shape[:-1], bands, 2), np.float32)
    result[..., 0] = (frames[..., :bands] - normalizer.mean[:bands]) / normalizer.std[:bands].mean()
    result[..., 1] = np.clip(frames[..., :bands] - frames[..., bands:], -LARGEST_CONTRAST, LARGEST_CONTRAST)
    return result
