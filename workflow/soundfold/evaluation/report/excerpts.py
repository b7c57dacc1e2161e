"""A few seconds around a mistake, as a picture and a clip inside the page."""

import base64
import io
from typing import NamedTuple

import numpy as np
import soundfile
from matplotlib.image import imsave

from soundfold.core.recordings import Audio
from soundfold.core.spans import Span
from soundfold.evaluation.report.spectrogram import RANGE_DB, spectrogram
from soundfold.io.audio import read_span, resampled

LONGEST_SECONDS, SHORTEST_MARGIN = 6.0, 0.02
CLIP_RATE, HIGHEST_AUDIBLE_RATE, SLOWED_BY = 32000, 96000, 10
PICTURE_ROWS, PICTURE_COLUMNS = 110, 300
SHOWN_HZ = 11025


class Excerpt(NamedTuple):
    start: float
    end: float
    top_hz: float
    picture: str
    clip: str | None
    slowed_by: int


def data_url(kind: str, content: bytes) -> str:
    """Bytes as an address that a page can hold."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def excerpt(audio: Audio, span: Span, *, with_clip: bool) -> Excerpt:
    """A picture of a span and what surrounds it, and a clip if that is wanted."""
    slowed_by = SLOWED_BY if audio.rate > HIGHEST_AUDIBLE_RATE else 1
    margin = np.clip(4 * (span[1] - span[0]) or 1.0, SHORTEST_MARGIN, 1.0 / slowed_by)
    start = max(0.0, min(span[0], audio.seconds - SHORTEST_MARGIN) - margin)
    end = min(audio.seconds, span[1] + margin, start + LONGEST_SECONDS / slowed_by)
    samples = read_span(audio.path, start, end, rate=audio.rate, channel=audio.channel)

    levels, _, top_hz = spectrogram(samples, audio.rate, columns=PICTURE_COLUMNS, high_hz=SHOWN_HZ * slowed_by)
    rows = np.unique(np.linspace(0, len(levels), PICTURE_ROWS, endpoint=False).astype(np.intp))
    imsave(picture := io.BytesIO(), np.maximum.reduceat(levels, rows), -RANGE_DB, 0, "magma", "jpeg", "lower")
    clip = _clip(samples, audio.rate // slowed_by) if with_clip else None
    return Excerpt(start, end, top_hz, data_url("image/jpeg", picture.getvalue()), clip, slowed_by)


def _clip(samples: np.ndarray, rate: int) -> str:
    """As MP3, which every browser plays, and at full level, as field recordings are faint."""
    played = np.concatenate([*resampled([samples], rate, CLIP_RATE), np.zeros(CLIP_RATE // 10, np.float32)])
    soundfile.write(
        content := io.BytesIO(), 0.7 * played / max(float(np.abs(played).max()), 1e-4), CLIP_RATE, format="MP3"
    )
    return data_url("audio/mpeg", content.getvalue())
