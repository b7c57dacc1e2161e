"""The lowest sample rate at which a model still works, found by playing it some training audio at lower ones."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from soundfold.core.recordings import Event, Recording, reviewed_events
from soundfold.core.spans import Span
from soundfold.core.turns import in_turns
from soundfold.features.extractor import Extractor
from soundfold.io.audio import read_part, resampled
from soundfold.metrics.counts import EventList
from soundfold.metrics.segments import count_segments

ALWAYS_ENOUGH = 0.9  # of the rate that covers the model's band, as 44.1 kHz is of 48
SHARES = (2 / 3, 0.49, 0.45, 1 / 3, 1 / 4, 1 / 6, 1 / 12, 1 / 24)  # these let the usual rates through
EXCERPTS, SECONDS_FOR_A_RATE = (24, 60), 2  # the fewest and most; and the work that they should take
FRAMES_IN_AN_EXCERPT, FRAMES_IN_A_SEGMENT = 250, 5
EMBEDDINGS_IN_AN_EXCERPT = 10  # they are further apart, and dearer
LEAST_AGREEMENT, LEAST_OF_A_CLASS = 0.8, 0.5  # as F, against the detections at the full rate
FEWEST_EXCERPTS = 3  # to judge a class by


def lowest_rate(
    detect: Callable[[np.ndarray], list[Event]],
    extractors: Sequence[Extractor],
    classes: Sequence[str],
    recordings: Sequence[Recording],
) -> int:
    """`detect` takes samples at the highest rate of `extractors`. The model was trained on `recordings`."""
    rate, finest = max(each.rate for each in extractors), min(extractors, key=lambda each: each.clock.hop_seconds)
    frames = EMBEDDINGS_IN_AN_EXCERPT if finest.pretrained else FRAMES_IN_AN_EXCERPT
    hop = finest.clock.hop_seconds
    affordable = SECONDS_FOR_A_RATE / (frames * hop * sum(1 / each.speed for each in extractors))
    chosen = _excerpts(recordings, frames * hop, int(np.clip(affordable, *EXCERPTS)))
    clips = [read_part(each.audio, *span, rate=rate) for each, span in chosen]
    full = min(2 * max(each.top_hz for each in extractors), max(each.audio.rate for each in recordings))
    reference = EventList.of(list(map(detect, clips)), classes)

    def fails(share: float) -> bool:
        lower = share * full
        narrowed = [np.concatenate(list(resampled(resampled([clip], rate, lower), lower, rate))) for clip in clips]
        estimate = EventList.of(list(map(detect, narrowed)), classes)
        hits, before, after, _ = count_segments(reference, estimate, seconds=FRAMES_IN_A_SEGMENT * hop)
        judged = (before > 0).sum(axis=0) >= FEWEST_EXCERPTS
        by_class = 2 * hits.sum(axis=0)[judged] / (before + after).sum(axis=0)[judged]
        return bool(2 * hits.sum() <= LEAST_AGREEMENT * (before + after).sum() or (by_class < LEAST_OF_A_CLASS).any())

    return int((ALWAYS_ENOUGH, *SHARES)[bisect.bisect_left(SHARES, True, key=fails)] * full)


def _excerpts(recordings: Sequence[Recording], seconds: float, count: int) -> list[tuple[Recording, Span]]:
    """Around the starts of some events, with the classes taking turns."""
    by_class = defaultdict(list)
    for recording in recordings:
        for event in reviewed_events(recording.events, recording):
            by_class[event.label].append((recording, event.onset))
    spread = (own[:: max(1, len(own) * len(by_class) // count)] for own in by_class.values())
    return [
        (recording, (start := max(0.0, min(onset - seconds / 3, recording.audio.seconds - seconds)), start + seconds))
        for recording, onset in in_turns(spread, count)
    ]
