"""From a recipe to samples."""

from functools import lru_cache

import numpy as np

from soundfold.audio.decode import read_span, read_whole
from soundfold.data.catalogue import Audio
from soundfold.data.recipes import mixture_parts
from soundfold.errors import InputError

HEADROOM = 0.2
LONGEST_CACHED_SECONDS = 600


def render(audio: Audio) -> np.ndarray:
    assert audio.recipe
    samples = round(audio.seconds * audio.rate)
    if "sound" in audio.recipe:
        import importlib

        # By name, so that the demo's sounds are no part of the source digest of other mixtures.
        synthesis = importlib.import_module("soundfold.data.demo.synthesis")
        return np.asarray(synthesis.synthesise(samples, audio.rate, **audio.recipe), np.float32)
    background, start, placements = mixture_parts(audio.recipe)
    bed = np.resize(_excerpt(background, audio.rate, start, start + samples), samples)
    mixed = bed.copy()
    for source, first, stop, at, ebr_db, _ in placements:
        event = _excerpt(source, audio.rate, first, stop)[: samples - at]
        under = slice(at, at + len(event))
        bed_level = _rms(bed[under]) or _rms(bed)
        if not bed_level or not _rms(event):
            silent = source if bed_level else background
            raise InputError(f"{silent.path}: is silent, so no event-to-background ratio can be set. Remove it.")
        mixed[under] += event * (10 ** (ebr_db / 20) * bed_level / _rms(event))
    mixed *= HEADROOM
    return mixed / max(1.0, float(np.abs(mixed).max()))


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if len(samples) else 0.0


def _excerpt(source: Audio, rate: int, start: int, stop: int) -> np.ndarray:
    if source.recipe:
        return render(source)[start:stop]
    if source.seconds <= LONGEST_CACHED_SECONDS:
        return _whole(source.path, rate)[start:stop]
    return read_span(source.path, start / rate, stop / rate, rate=rate)[: stop - start]


@lru_cache(maxsize=4)
def _whole(path: str, rate: int) -> np.ndarray:
    return read_whole(path, rate=rate)
