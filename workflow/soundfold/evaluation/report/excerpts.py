"""A few seconds around a mistake or a detection, as a picture and a clip inside the page."""

import base64
import io
import math
from typing import NamedTuple

import numpy as np
import soundfile

from soundfold.core.recordings import Audio
from soundfold.core.spans import Span
from soundfold.evaluation.report.spectrogram import RANGE_DB, Spectrogram, spectrogram
from soundfold.io.audio import read_part, resampled, sample_rate

SHORTEST_SECONDS, LONGEST_SECONDS, MARGIN = 4.0, 10.0, 1.0  # as they are played
GREY_BITS, MOST_TICKS = 4, 4
CLIP_RATE, HIGHEST_AUDIBLE_RATE, SLOWED_BY, SLOWED_AT_USUAL_RATES = 32000, 96000, 10, 4
CLIP_COMPRESSION = 0.91  # 56 kbit/s, which keeps 200 of the longest excerpts under 25 MB
PICTURE_ROWS, PICTURE_COLUMNS = 128, 360
SHOWN_HZ, HIGHEST_HEARD_HZ = 11025, 15000
CLEAR_DB = 20  # by which a band must rise above its usual level, to be taken for the pitch
TIMBRE_BANDS, TIMBRE_COLUMNS = 32, 64


class Excerpt(NamedTuple):
    start: float
    end: float
    top_hz: float
    picture: str
    clip: str | None
    slowed_by: int

    @property
    def times(self) -> list[tuple[float, str]]:
        """The marks on its time axis, each with its share of the way along."""
        return [(share, f"{value:.10g} s") for share, value in _ticks(self.start, self.end)]

    @property
    def pitches(self) -> list[tuple[float, str]]:
        """Those on its frequency axis."""
        scale, unit = (1000, "kHz") if self.top_hz >= 2000 else (1, "Hz")
        return [(share, f"{value / scale:g} {unit}") for share, value in _ticks(0, self.top_hz) if value]


def data_url(kind: str, content: bytes) -> str:
    """Bytes as an address that a page can hold."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def excerpt(audio: Audio, span: Span, *, with_clip: bool) -> Excerpt:
    """A picture of a span and what surrounds it, and a clip if that is wanted."""
    import png

    pitch = _pitch(audio, span) if 2 * SHOWN_HZ < audio.rate <= HIGHEST_AUDIBLE_RATE else 0
    slowed_by = (
        SLOWED_BY if audio.rate > HIGHEST_AUDIBLE_RATE else SLOWED_AT_USUAL_RATES if pitch > HIGHEST_HEARD_HZ else 1
    )
    margin = max(MARGIN / slowed_by, (SHORTEST_SECONDS / slowed_by - span[1] + span[0]) / 2)
    start = max(0.0, min(span[0] - margin, audio.seconds - SHORTEST_SECONDS / slowed_by))
    end = min(audio.seconds, max(span[1] + margin, SHORTEST_SECONDS / slowed_by), start + LONGEST_SECONDS / slowed_by)
    samples = read_part(audio, start, end)

    high_hz = max(SHOWN_HZ * slowed_by, 1.25 * pitch)
    levels, _, top_hz = spectrogram(samples, audio.rate, columns=PICTURE_COLUMNS, high_hz=high_hz)
    rows = np.unique(np.linspace(0, len(levels), PICTURE_ROWS, endpoint=False).astype(np.intp))
    levels = np.maximum.reduceat(levels, rows)[::-1]
    # From the usual level up, as rumble at the bottom is often far louder than any call.
    floor = np.median(levels) - 3
    darkness = ((levels - floor) / np.clip(np.quantile(levels, 0.999) - floor, 20, RANGE_DB)).clip(0, 1)
    greys = np.round((1 - darkness) * (2**GREY_BITS - 1)).astype(np.uint8) * (255 // (2**GREY_BITS - 1))
    png.from_array(np.ascontiguousarray(greys), "L").write(picture := io.BytesIO())
    clip = _clip(samples, audio.rate // slowed_by) if with_clip else None
    return Excerpt(start, end, top_hz, data_url("image/png", picture.getvalue()), clip, slowed_by)


def timbre(path: str, span: Span, channel: int | None) -> np.ndarray:
    """The usual and the high level of some bands within a span, in dB below its peak. Copies of a sound have one."""
    levels, _, _ = _coarse(Audio(path, "", 0, sample_rate(path), channel), span)
    bands = np.maximum.reduceat(levels, np.linspace(0, len(levels), TIMBRE_BANDS, endpoint=False).astype(np.intp))
    return np.quantile(bands, [0.5, 0.9], axis=1).ravel()


def _pitch(audio: Audio, span: Span) -> float:
    """The frequency that stands out most within a span and beside it, or 0 if none does clearly."""
    levels, _, top_hz = _coarse(audio, (max(0, span[0] - MARGIN), span[1] + MARGIN))
    rises = levels.max(axis=1) - np.quantile(levels, 0.2, axis=1)
    loudest = np.where(rises > CLEAR_DB, levels.max(axis=1), -np.inf)
    return float(top_hz * loudest.argmax() / (len(levels) - 1)) if rises.max() > CLEAR_DB else 0


def _coarse(audio: Audio, span: Span) -> Spectrogram:
    samples = read_part(audio, span[0], min(span[1], span[0] + LONGEST_SECONDS))
    return spectrogram(np.pad(samples, (0, 1)), audio.rate, columns=TIMBRE_COLUMNS)


def _ticks(low: float, high: float) -> list[tuple[float, float]]:
    unit = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= MOST_TICKS + 0.5)
    values = (number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [((value - low) / (high - low), value) for value in values]


def _clip(samples: np.ndarray, rate: int) -> str:
    """As MP3, which every browser plays, and at full level, as field recordings are faint."""
    played = np.concatenate([*resampled([samples], rate, CLIP_RATE), np.zeros(CLIP_RATE // 10, np.float32)])
    played *= 0.7 / max(float(np.abs(played).max()), 1e-4)
    content = io.BytesIO()
    soundfile.write(
        content, played, CLIP_RATE, format="MP3", compression_level=CLIP_COMPRESSION, bitrate_mode="CONSTANT"
    )
    return data_url("audio/mpeg", content.getvalue())
