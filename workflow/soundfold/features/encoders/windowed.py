"""Encoders whose files take a window of samples as it is: Perch, and any that a config describes."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from soundfold.config.base import Positive, Rate
from soundfold.core.errors import InputError
from soundfold.features.encoders import Encoder, Published
from soundfold.features.extractor import Filters
from soundfold.io.graphs import Function, TfliteGraph, is_tflite, onnx_function, tflite_function

PERCH_PEAK = 0.25
MOST_VALUES = 2**14


class Perch(Encoder):
    """Wildlife. Perch 2.0 has several exports to ONNX, and any with its inputs and outputs will do."""

    type: Literal["perch"] = "perch"
    sample_rate: Rate = 32000
    hop_ms: Positive = 2500

    speed: ClassVar[float] = 10
    memory_mb: ClassVar[float] = 2500
    published: ClassVar[Published] = Published(
        "perch.onnx",
        "bf0c8467a924cb074663970ca4a0ab1e143602121930209657d0dff5d5cefa1f",
        409,
        "Apache 2.0",
        ("justinchuby/Perch-onnx/perch_v2.onnx",),
        exact=False,
    )

    @property
    def size(self) -> int:
        return 1536

    @property
    def window(self) -> int:
        return 160_000

    def with_file(self, file: Path) -> Self:
        located = super().with_file(file)
        if located.sha256 != self.published.sha256 and _values_from(located) != self.size:
            raise InputError(f"{file}: not Perch 2.0, whose embedding has {self.size} values. Delete or replace it.")
        return located

    def prepared(self, model: np.ndarray) -> Filters:
        return {"graph": model}

    def network(self, filters: Filters) -> Function:
        embed = onnx_function(filters["graph"], "embedding")

        def at_its_level(window: np.ndarray) -> np.ndarray:
            centred = window - window.mean()
            return embed(centred * np.float32(PERCH_PEAK / max(np.abs(centred).max(), 1e-12)))

        return at_its_level


class Described(Encoder):
    """An ONNX or TFLite file whose input is a window of samples. Its output is averaged over all axes but the last."""

    type: Literal["encoder"] = "encoder"
    file: Path
    sample_rate: Rate
    window_ms: Annotated[float, Field(gt=0, le=600_000)]
    hop_ms: Positive
    output: str
    values: Annotated[int, Field(ge=0, le=MOST_VALUES)] = 0  # read from the file
    licence: str = ""

    speed: ClassVar[float] = 20
    memory_mb: ClassVar[float] = 2500

    @property
    def size(self) -> int:
        return self.values

    @property
    def window(self) -> int:
        return self.samples_in(self.window_ms)

    @property
    def terms(self) -> str:
        return f"{self.file.name} is under {f'the licence {self.licence}' if self.licence else 'its own licence'}."

    def with_file(self, file: Path) -> Self:
        located = super().with_file(file)
        if (values := _values_from(located)) > MOST_VALUES:
            raise InputError(f"{file}: '{self.output}' has {values:,} values; the limit is {MOST_VALUES:,}.")
        return located.model_copy(update={"values": values})

    def prepared(self, model: np.ndarray) -> Filters:
        if not is_tflite(model):
            return {"graph": model}
        graph = TfliteGraph(model)
        return {"graph": graph.cut(target=graph.tensor(self.output))}

    def network(self, filters: Filters) -> Function:
        graph = filters["graph"]
        return tflite_function(graph, [self.window]) if is_tflite(graph) else onnx_function(graph, self.output)


def _values_from(encoder: Encoder) -> int:
    """The size of its embedding, by trying it on one window of noise."""
    noise = np.random.default_rng(0).normal(0, 0.1, encoder.window).astype(np.float32)
    try:
        return encoder.network(encoder.filters())(noise).shape[-1]
    except Exception as error:  # the runtimes raise all sorts
        raise InputError(
            f"{encoder.file}: does not work as an ONNX or TFLite encoder for windows of {encoder.window:,} samples: "
            f"{' '.join(str(error).split())[:400]}"
        ) from None
