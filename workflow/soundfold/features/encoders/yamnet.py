"""YAMNet. Its spectrogram takes most of the file's time, and is computed here once for the windows that share it."""

from typing import ClassVar, Literal

import numpy as np

from soundfold.config.base import Positive, Rate
from soundfold.features.encoders import Encoder, Published
from soundfold.features.extractor import Filters
from soundfold.io.graphs import Function, TfliteGraph, tflite_function

TAPER, MEL, FLOOR, SPECTROGRAM, EMBEDDING = 11, 22, 23, 32, 115  # the numbers of its tensors
AT_ONCE = 8  # windows, in one call of the network
FFT, MEL_HOP, FRAMES, BANDS = 512, 160, 96, 64


class Yamnet(Encoder):
    """Everyday sound, learnt from AudioSet."""

    type: Literal["yamnet"] = "yamnet"
    sample_rate: Rate = 16000
    hop_ms: Positive = 240

    speed: ClassVar[float] = 500
    published: ClassVar[Published] = Published(
        "yamnet.tflite",
        "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de",
        4,
        "Apache 2.0",
        (
            "https://tfhub.dev/google/lite-model/yamnet/classification/tflite/1?lite-format=tflite",
            "thelou1s/yamnet/lite-model_yamnet_classification_tflite_1.tflite",
        ),
    )

    @property
    def size(self) -> int:
        return 1024

    @property
    def window(self) -> int:
        return 15_600

    def prepared(self, model: np.ndarray) -> Filters:
        graph = TfliteGraph(model)
        filters = {"taper": graph.constant(TAPER), "mel": graph.constant(MEL).T.copy(), "floor": graph.constant(FLOOR)}
        return filters | {"graph": graph.cut(source=SPECTROGRAM, target=EMBEDDING)}

    def network(self, filters: Filters) -> Function:
        """It takes a stretch with any number of windows."""
        if "mel" not in filters:  # bundles of formats 2 and 3 hold the graph from the samples on
            whole = tflite_function(filters["graph"], [self.window])
            return lambda stretch: Encoder.embedded(self, stretch, whole)
        embed, taper = (
            tflite_function(filters["graph"], (AT_ONCE, FRAMES, BANDS, 1), batched=True),
            FFT * filters["taper"],
        )

        def from_samples(stretch: np.ndarray) -> np.ndarray:
            starts = np.arange(0, len(stretch) - self.window + 1, self.hop)[:, None] + MEL_HOP * np.arange(FRAMES)
            distinct, rows = np.unique(starts, return_inverse=True)
            frames = np.zeros((len(distinct), FFT), np.float32)
            frames[:, : len(taper)] = np.lib.stride_tricks.sliding_window_view(stretch, len(taper))[distinct] * taper
            # NumPy computes the transform in float32 only if it divides by its size, so the taper makes up for that.
            levels = np.log(np.abs(np.fft.rfft(frames, norm="forward")) @ filters["mel"] + filters["floor"])
            batches = np.resize(rows, (-(-len(starts) // AT_ONCE), AT_ONCE, FRAMES))
            return np.concatenate([embed(levels[own]) for own in batches]).reshape(-1, self.size)[: len(starts)]

        return from_samples

    def embedded(self, stretch: np.ndarray, network: Function) -> np.ndarray:
        return network(stretch)
