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
        return filters | {"graph": graph.cut(source=BOTH_SPECTROGRAMS, target=EMBEDDING)}

    def network(self, filters: Filters) -> Function:
        embed = tflite_function(filters["graph"], (BANDS, FRAMES, len(SPECTROGRAMS)))

        def from_samples(window: np.ndarray) -> np.ndarray:
            raised = window - window.min()
            scaled = raised * (2 / (raised.max() + np.float32(1e-6))) - 1
            spectrograms = [
                np.square(_bands(scaled, filters[f"slices_{index}"])) ** filters[f"exponent_{index}"]
                for index in range(len(SPECTROGRAMS))
            ]
            return embed(np.stack(spectrograms, axis=-1))

        return from_samples


def _bands(samples: np.ndarray, slices: np.ndarray) -> np.ndarray:
    """[bands, frames], from the matrix in `slices` of [slices, bands, hop]."""
    count, _, hop = slices.shape
    hops = np.pad(samples, (0, hop))[: (FRAMES + count - 1) * hop].reshape(-1, hop)
    parts = (slices.reshape(-1, hop) @ hops.T).reshape(count, BANDS, -1)
    return sum((parts[index, :, index : index + FRAMES] for index in range(1, count)), parts[0, :, :FRAMES])
