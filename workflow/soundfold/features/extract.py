"""Features of any type, from a stream of samples or from a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from soundfold.audio.decode import read_blocks
from soundfold.config.features import Features
from soundfold.features.mel import log_mel, mfcc


def extract(samples: Iterable[np.ndarray], settings: Features) -> Iterator[np.ndarray]:
    """Blocks of [frames, settings.size], from blocks of mono samples at `settings.sample_rate`."""
    if settings.type == "speech_mfcc":
        from soundfold.features.speech import speech_mfcc  # brings in SciPy, which the others do without

        return speech_mfcc(samples, settings)
    return log_mel(samples, settings) if settings.type == "log_mel" else mfcc(samples, settings)


def extract_file(path: str | Path, settings: Features, *, channel: int | None = None) -> Iterator[np.ndarray]:
    return extract(read_blocks(path, rate=settings.sample_rate, channel=channel), settings)
