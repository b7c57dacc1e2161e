"""Which frames of a recording may be trained on or scored."""

import numpy as np

from soundfold.data.catalogue import Recording
from soundfold.features.clock import Clock

DRAWN_SHARE = 0.1


def reviewed_frames(recording: Recording, clock: Clock, count: int) -> np.ndarray:
    mask = np.zeros(count, bool)
    for start, stop in recording.reviewed:
        first, end = clock.centred(start, stop)
        mask[first : count if stop >= recording.audio.seconds else end] = True
    if recording.sample != "all":
        drawn = np.random.default_rng(int(recording.audio.digest, 16)).random(count) < DRAWN_SHARE
        mask &= drawn if recording.sample == "drawn" else ~drawn
    return mask
