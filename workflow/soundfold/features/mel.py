"""Log-mel bands and MFCC, as the DCASE2017 baseline computes them."""

from collections.abc import Iterable, Iterator
from functools import cache
from tempfile import SpooledTemporaryFile

import numpy as np

from soundfold.config.features import LogMel, Mel, Mfcc
from soundfold.features.background import with_background
from soundfold.features.spectra import band_sums, cosine_basis
from soundfold.features.streams import locally, mirrored

SAMPLE_OFFSET = 2**-52
FRAMES_PER_BLOCK = 8192
SPOOL_BYTES = 2**24


def log_mel(samples: Iterable[np.ndarray], settings: LogMel) -> Iterator[np.ndarray]:
    levels = (np.log(block + np.float32(settings.floor)) for block in mel_bands(samples, settings))
    return with_background(levels, frames=settings.background_frames) if settings.background_frames else levels


def mfcc(samples: Iterable[np.ndarray], settings: Mfcc) -> Iterator[np.ndarray]:
    """Coefficients, then their deltas, then the deltas of those: blocks of [frames, settings.size]."""
    basis = cosine_basis(settings.bands, settings.coefficients)

    def with_derivatives(static: np.ndarray) -> np.ndarray:
        orders = [static]
        for _ in range(settings.derivatives):
            orders.append(delta(orders[-1], settings.delta_frames))
        return np.hstack(orders)[:, not settings.keep_first :]

    static = (levels @ basis for levels in _floored_levels(samples, settings))
    return locally(static, with_derivatives, reach=settings.derivatives * (settings.delta_frames // 2))


def delta(values: np.ndarray, width: int) -> np.ndarray:
    """The slope of a line through `width` frames, with the first and last frame repeated outwards."""
    half, count = width // 2, len(values)
    padded = values[np.arange(-half, count + half).clip(0, count - 1)]
    slope = np.zeros_like(values)
    for lag in range(1, half + 1):
        slope += lag * (padded[half + lag :][:count] - padded[half - lag :][:count])
    return slope / (2 * sum(lag**2 for lag in range(half + 1)))


def mel_bands(samples: Iterable[np.ndarray], settings: Mel) -> Iterator[np.ndarray]:
    """Blocks of [frames, bands]. Frame t is centred on sample t * hop."""
    before = settings.fft // 2 - (settings.fft - settings.window) // 2
    padded = mirrored(samples, before, settings.window - before)
    for bands in band_sums(padded, settings, taper=_taper(settings), power=settings.power, bank=filter_bank(settings)):
        yield np.maximum(bands, _silence(settings))


def band_edges(settings: Mel) -> np.ndarray:
    """Frequencies evenly spaced on Slaney's mel scale, which is linear below 1 kHz."""
    step = np.log(6.4) / 27
    low, high = (
        0.015 * hz if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (settings.low_hz, settings.top_hz)
    )
    mels = np.linspace(low, high, settings.bands + 2)
    return np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * step))


@cache
def filter_bank(settings: Mel) -> np.ndarray:
    """Triangles of unit area, [bins, bands]. Equal to librosa's, which takes over a second to import."""
    edges, hertz = band_edges(settings), np.fft.rfftfreq(settings.fft, 1 / settings.sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    triangles = [np.interp(hertz, corner, [0, 2 / (corner[2] - corner[0]), 0]) for corner in corners]
    return np.stack(triangles, axis=1).astype(np.float32)


@cache
def _taper(settings: Mel) -> np.ndarray:
    """Times the size of the transform, which `band_sums` divides by."""
    shape = np.hamming if settings.window_shape == "hamming" else np.hanning
    return (settings.fft * shape(settings.window + 1)[:-1]).astype(np.float32)


@cache
def _silence(settings: Mel) -> np.ndarray:
    """The baseline adds a tiny offset to every sample. It shows only in digital silence, as these bands."""
    spectrum = np.abs(np.fft.rfft(SAMPLE_OFFSET * _taper(settings).astype(float), settings.fft, norm="forward"))
    return (spectrum**settings.power @ filter_bank(settings)).astype(np.float32)


def _floored_levels(samples: Iterable[np.ndarray], settings: Mfcc) -> Iterator[np.ndarray]:
    """Decibels, floored below the whole file's peak. Until that is known, long files wait on disk."""
    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        peak = -np.inf
        for bands in mel_bands(samples, settings):
            levels = 10 * np.log10(np.maximum(bands, 1e-10))
            peak = max(peak, float(levels.max()))
            spool.write(levels.tobytes())
        spool.seek(0)
        while chunk := spool.read(FRAMES_PER_BLOCK * settings.bands * 4):
            yield np.maximum(np.frombuffer(chunk, np.float32).reshape(-1, settings.bands), peak - settings.range_db)
