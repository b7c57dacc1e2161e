"""The encoder of whisper-tiny, on pieces of a few seconds, without Whisper's own padding to 30."""

import math
from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from soundfold.config.base import Positive, Rate
from soundfold.core.streams import centred, periodic
from soundfold.core.threads import in_parallel
from soundfold.features.encoders import Encoder, Published
from soundfold.features.extractor import Filters
from soundfold.io.graphs import Function, onnx_function

FFT, MEL_HOP, BANDS = 400, 160, 80
STEP = 2 * MEL_HOP  # samples for each of the network's own frames
CONTEXT_STEPS = 25  # heard on each side of a piece, and not kept
LAYERS, HEADS, WIDTH = 4, 6, 384
FIRST_LAYER_KEPT = 1  # counted from 0


class Whisper(Encoder):
    """Speech and voices. A frame is the mean of the network's own within its hop, of the last three layers."""

    type: Literal["whisper"] = "whisper"
    sample_rate: Rate = 16000
    hop_ms: Positive = 100

    speed: ClassVar[float] = 100
    memory_mb: ClassVar[float] = 1000
    published: ClassVar[Published] = Published(
        "whisper.safetensors",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        151,
        "Apache 2.0",
        ("openai/whisper-tiny/model.safetensors",),
    )

    @model_validator(mode="after")
    def _check_hop(self) -> Self:
        if self.hop % STEP:
            raise ValueError("whisper's hop_ms must be a multiple of 20.")
        return self

    @property
    def size(self) -> int:
        return (LAYERS - FIRST_LAYER_KEPT) * WIDTH

    @property
    def window(self) -> int:
        return 80_000  # the longest piece

    @property
    def frame_seconds(self) -> float:
        return self.clock.hop_seconds

    def prepared(self, model: np.ndarray) -> Filters:
        import librosa
        from safetensors.numpy import load

        weights = {name.removeprefix("model.encoder."): array for name, array in load(model.tobytes()).items()}
        bank = librosa.filters.mel(sr=self.sample_rate, n_fft=FFT, n_mels=BANDS)
        return {"graph": _as_onnx(weights), "mel": np.ascontiguousarray(bank.T)}

    def network(self, filters: Filters) -> Function:
        embed, taper = onnx_function(filters["graph"]), periodic(np.hanning, FFT).astype(np.float32)

        def from_samples(piece: np.ndarray) -> np.ndarray:
            frames = np.lib.stride_tricks.sliding_window_view(np.pad(piece, FFT // 2, "reflect"), FFT)[::MEL_HOP][:-1]
            levels = np.log10(np.maximum(np.abs(np.fft.rfft(frames * taper)) ** 2 @ filters["mel"], 1e-10))
            return embed((np.maximum(levels, levels.max() - 8).T + 4) / 4)

        return from_samples

    def heard_for(self, first: int, stop: int) -> tuple[int, int]:
        """Whole pieces, and one before them for its end."""
        piece = self.window // self.hop
        return max(0, first // piece - 1) * piece, -(-stop // piece) * piece + math.ceil(
            CONTEXT_STEPS * STEP / self.hop
        )

    def embeddings(self, samples: Iterable[np.ndarray], network: Function) -> Iterator[np.ndarray]:
        # Its frame j is centred on sample j * STEP, and ours half a step later.
        piece, context = self.window // self.hop * self.hop, CONTEXT_STEPS * STEP - STEP // 2

        def of_piece(part: tuple[np.ndarray, int]) -> np.ndarray:
            window, heard = part
            steps = math.ceil(heard / self.hop) * self.hop // STEP
            own = network(window[: steps * STEP + 2 * context])[CONTEXT_STEPS : CONTEXT_STEPS + steps]
            return own.reshape(-1, self.hop // STEP, self.size).mean(axis=1)

        return in_parallel(of_piece, centred(samples, size=piece + 2 * context, hop=piece, count=1))


def _as_onnx(weights: dict[str, np.ndarray]) -> np.ndarray:
    """A graph from [1, bands, frames] to [frames / 2, size]."""
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def node(operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(operator, names, [f"node {len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return nodes[-1].output[0]

    def constant(array: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(array, f"constant {len(constants)}"))
        return constants[-1].name

    def of(layer: str) -> list[np.ndarray]:
        return [weights[name] for name in (f"{layer}.weight", f"{layer}.bias") if name in weights]

    def dense(values: str, layer: str) -> str:
        return node("Gemm", values, *of(layer), transB=1)

    def attention(values: str, layer: str) -> str:
        query, key, value = (
            node("Transpose", node("Reshape", dense(values, f"{layer}.{name}_proj"), by_head), perm=order)
            for name, order in (("q", [1, 0, 2]), ("k", [1, 2, 0]), ("v", [1, 0, 2]))
        )
        shares = node("Softmax", node("MatMul", node("Mul", query, np.array((WIDTH / HEADS) ** -0.5, np.float32)), key))
        heard = node("Transpose", node("MatMul", shares, value), perm=[1, 0, 2])
        return dense(node("Reshape", heard, np.array([-1, WIDTH])), f"{layer}.out_proj")

    by_head, values, kept = np.array([-1, HEADS, WIDTH // HEADS]), "levels", []
    for stride in (1, 2):
        values = node("Gelu", node("Conv", values, *of(f"conv{stride}"), pads=[1, 1], strides=[stride]))
    values = node("Transpose", node("Squeeze", values, np.array([0])))
    positions = node("Slice", weights["embed_positions.weight"], np.array([0]), node("Shape", values, end=1))
    values = node("Add", values, positions)
    for layer in (f"layers.{index}" for index in range(LAYERS)):
        normalised = node("LayerNormalization", values, *of(f"{layer}.self_attn_layer_norm"))
        values = node("Add", values, attention(normalised, f"{layer}.self_attn"))
        normalised = node("LayerNormalization", values, *of(f"{layer}.final_layer_norm"))
        values = node("Add", values, dense(node("Gelu", dense(normalised, f"{layer}.fc1")), f"{layer}.fc2"))
        kept.append(values)
    kept[-1] = node("LayerNormalization", values, *of("layer_norm"))
    output = node("Concat", *kept[FIRST_LAYER_KEPT:], axis=1)
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("levels", [1, BANDS, None]), (output, None))
    )
    graph = helper.make_graph(nodes, "whisper", next(ends), next(ends), constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return np.frombuffer(model.SerializeToString(), np.uint8)
