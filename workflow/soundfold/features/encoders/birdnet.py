"""BirdNET 2.4. Its two spectrograms take most of the file's time, and are computed here as matrix products instead."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from soundfold.config.base import Positive, Rate
from soundfold.features.encoders import Encoder, Published
from soundfold.features.extractor import Filters
from soundfold.io.graphs import Function, TfliteGraph, tflite_function


class Spectrogram(NamedTuple):
    """Its hop, and the numbers of its tensors in the file."""

    hop: int
    taper: int
    mel: int
    exponent: int


SPECTROGRAMS = (Spectrogram(278, 129, 166, 165), Spectrogram(280, 126, 168, 167))
BOTH_SPECTROGRAMS, EMBEDDING = 263, 545
BANDS, FRAMES = 96, 511
NEGLIGIBLE = 1e-7  # of the largest singular value: what float32 rounds away


class Birdnet(Encoder):
    """Birds and other wildlife."""

    type: Literal["birdnet"] = "birdnet"
    sample_rate: Rate = 48000
    hop_ms: Positive = 500

    speed: ClassVar[float] = 60
    memory_mb: ClassVar[float] = 700
    published: ClassVar[Published] = Published(
        "birdnet.tflite",
        "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c",
        80,
        "CC BY-NC-SA 4.0",
        ("https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip#audio-model.tflite",),
        commercial_use=False,
    )

    @property
    def size(self) -> int:
        return 1024

    @property
    def window(self) -> int:
        return 144_000

    def prepared(self, model: np.ndarray) -> Filters:
        graph, filters = TfliteGraph(model), {}
        for index, (hop, taper, mel, exponent) in enumerate(SPECTROGRAMS):
            # It keeps only the real part of each FFT, so taper, transform and mel bank are one matrix.
            window, bank = graph.constant(taper), graph.constant(mel)[::-1]
            matrix = window * np.fft.fft(bank.astype(np.float64), len(window)).real
            # In slices of one hop, which spares a copy of every frame.
            slices = np.pad(matrix, ((0, 0), (0, -len(window) % hop))).reshape(BANDS, -1, hop).swapaxes(0, 1)
            filters[f"slices_{index}"] = np.ascontiguousarray(slices, np.float32)
            filters[f"exponent_{index}"] = graph.constant(exponent)
            filters[f"taper_{index}"], filters[f"mel_{index}"] = window, bank.copy()
        return filters | {"graph": graph.cut(source=BOTH_SPECTROGRAMS, target=EMBEDDING)}

    def network(self, filters: Filters) -> Function:
        embed = tflite_function(filters["graph"], (BANDS, FRAMES, len(SPECTROGRAMS)))
        matrices = [_factored(filters[f"slices_{index}"]) for index in range(len(SPECTROGRAMS))]

        def from_samples(window: np.ndarray) -> np.ndarray:
            scaled, lowest = np.zeros(len(window) + max(each.hop for each in SPECTROGRAMS), np.float32), window.min()
            heard = np.subtract(window, lowest, out=scaled[: len(window)])
            heard /= (window.max() - lowest + np.float32(1e-6)) / 2
            heard -= 1
            spectrograms = []
            for index, factors in enumerate(matrices):
                bands = _bands(scaled, factors)
                if f"taper_{index}" in filters:  # bundles of formats 2 and 3 lack it
                    _as_in_silence(
                        bands, heard, SPECTROGRAMS[index].hop, filters[f"taper_{index}"], filters[f"mel_{index}"]
                    )
                spectrograms.append(np.square(bands) ** filters[f"exponent_{index}"])
            return embed(np.stack(spectrograms, axis=-1))

        return from_samples


def _factored(slices: np.ndarray) -> list[np.ndarray]:
    """The matrix in `slices` of [slices, bands, hop], as two thin factors if its bands span few of the frequencies."""
    matrix = slices.reshape(-1, slices.shape[-1])
    left, sizes, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    rank = int((sizes > NEGLIGIBLE * sizes[0]).sum())
    factors = [(left[:, :rank] * sizes[:rank]).astype(np.float32), right[:rank].astype(np.float32)]
    return factors if sum(each.size for each in factors) < matrix.size else [matrix]


def _as_in_silence(bands: np.ndarray, samples: np.ndarray, hop: int, taper: np.ndarray, mel: np.ndarray) -> None:
    """In digital silence the file's bands are nothing but its rounding errors, which the network then hears."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(taper))[::hop]
    suspects = np.flatnonzero((frames[:, :: len(taper) // 8] == frames[:, :1]).all(axis=1))
    silent = suspects[(frames[suspects] == frames[suspects, :1]).all(axis=1)]
    for level in np.unique(frames[silent, 0]):
        spectrum = np.fft.rfft((level * taper).astype(np.float64)).real.astype(np.float32)
        bands[:, silent[frames[silent, 0] == level]] = (mel @ spectrum)[:, None]


def _bands(samples: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    """[bands, frames]"""
    count, hop = len(factors[0]) // BANDS, factors[-1].shape[1]
    parts = samples[: (FRAMES + count - 1) * hop].reshape(-1, hop).T
    for factor in reversed(factors):
        parts = factor @ parts
    slices = parts.reshape(count, BANDS, -1)
    return sum((slices[index, :, index : index + FRAMES] for index in range(1, count)), slices[0, :, :FRAMES])
