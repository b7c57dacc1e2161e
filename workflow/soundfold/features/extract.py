"""Features of any type, from a stream of samples."""

from collections.abc import Iterable, Iterator

import numpy as np

from soundfold.config.features import Features
from soundfold.features.mel import log_mel, mfcc
from soundfold.features.speech import speech_mfcc


def extract(samples: Iterable[np.ndarray], settings: Features) -> Iterator[np.ndarray]:
    """Blocks of [frames, settings.size], from blocks of mono samples at `settings.sample_rate`."""
    if settings.type == "speech_mfcc":
        return speech_mfcc(samples, settings)
    return log_mel(samples, settings) if settings.type == "log_mel" else mfcc(samples, settings)
