"""The thesis's MFCC: python_speech_features, fed block by block."""

from collections.abc import Iterable, Iterator

import numpy as np
import python_speech_features

from soundfold.config.features import SpeechMfcc

SAMPLES_PER_CALL = 2**19  # the library builds its filter bank anew on each call


def speech_mfcc(samples: Iterable[np.ndarray], settings: SpeechMfcc) -> Iterator[np.ndarray]:
    """Blocks of [frames, coefficients]. Frame t starts at sample t * hop; zeros fill the last one."""
    frames = max(1, SAMPLES_PER_CALL // settings.hop * settings.window // settings.fft // 2)
    needed = (frames - 1) * settings.hop + settings.window
    held, previous = np.zeros(0), 0.0
    for block in filter(len, samples):
        # Pre-emphasis reaches across blocks, so it is done here.
        joined = np.concatenate([[previous], block])
        held, previous = np.concatenate([held, joined[1:] - settings.pre_emphasis * joined[:-1]]), joined[-1]
        while len(held) > needed:
            yield _coefficients(held[:needed], settings)
            held = held[frames * settings.hop :]
    yield _coefficients(held, settings)


def _coefficients(emphasised: np.ndarray, settings: SpeechMfcc) -> np.ndarray:
    values: np.ndarray = python_speech_features.mfcc(
        emphasised,
        settings.sample_rate,
        winlen=settings.window / settings.sample_rate,
        winstep=settings.hop / settings.sample_rate,
        numcep=settings.coefficients,
        nfilt=settings.bands,
        nfft=settings.fft,
        lowfreq=settings.low_hz,
        highfreq=settings.top_hz,
        preemph=0,
        ceplifter=settings.lifter,
        appendEnergy=settings.energy,
    )
    return values.astype(np.float32)
