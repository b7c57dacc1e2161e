"""Networks in ONNX and TFLite files, as functions on arrays. Neither format holds code. Each runs on one thread."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from soundfold.core.errors import unknown

Function = Callable[[np.ndarray], np.ndarray]


def is_tflite(graph: np.ndarray) -> bool:
    """Whether the bytes of a model file are TFLite's."""
    return graph[4:8].tobytes() == b"TFL3"


def onnx_function(graph: np.ndarray, output: str | None = None) -> Function:
    """From the graph's input to `output`, by default its last. A missing batch axis is added."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    source, names = session.get_inputs()[0], [each.name for each in session.get_outputs()]
    if output and output not in names:
        raise ValueError(unknown("output", output, names))
    return lambda values: session.run([output or names[-1]], {source.name: _with_axes(values, len(source.shape))})[0]


def tflite_function(graph: np.ndarray, shape: Sequence[int], *, batched: bool = False) -> Function:
    """From floats of `shape` to the graph's first output as floats. A `batched` one is made to take several inputs."""
    from ai_edge_litert.interpreter import Interpreter

    content = graph.tobytes()

    def loaded() -> Any:
        interpreter = Interpreter(model_content=content, num_threads=1)
        source = interpreter.get_input_details()[0]
        interpreter.resize_tensor_input(
            source["index"], _with_axes(np.empty(shape), len(source["shape"])).shape, strict=not batched
        )
        interpreter.allocate_tensors()
        return interpreter

    idle = [loaded()]  # threads that call at the same time get one each
    source, target = idle[0].get_input_details()[0], idle[0].get_output_details()[0]
    scale, zero = target["quantization"]

    def run(values: np.ndarray) -> np.ndarray:
        try:
            interpreter = idle.pop()
        except IndexError:
            interpreter = loaded()
        if step := source["quantization"][0]:
            limits = np.iinfo(source["dtype"])
            values = (
                (np.rint(values / step) + source["quantization"][1]).clip(limits.min, limits.max).astype(limits.dtype)
            )
        interpreter.set_tensor(source["index"], values.reshape(source["shape"]))
        interpreter.invoke()
        result = interpreter.get_tensor(target["index"]).astype(np.float32)
        idle.append(interpreter)
        return (result - zero) * scale if scale else result

    return run


class TfliteGraph:
    """A model file, opened to read its constants or to take a part of it."""

    def __init__(self, graph: np.ndarray) -> None:
        from ai_edge_litert.schema_py_generated import ModelT

        self.model: Any = ModelT.InitFromPackedBuf(graph.tobytes(), 0)
        self.main = self.model.subgraphs[0]

    def constant(self, tensor: int) -> np.ndarray:
        """The values of a constant tensor of floats."""
        own = self.main.tensors[tensor]
        return self.model.buffers[own.buffer].data.view(np.float32).reshape(() if own.shape is None else own.shape)

    def tensor(self, name: str) -> int:
        """The number of a tensor, from its name or its number."""
        numbers = {(each.name or b"").decode(): number for number, each in enumerate(self.main.tensors)}
        if name.isdecimal() and int(name) < len(self.main.tensors):
            return int(name)
        if name not in numbers:
            raise ValueError(unknown("output", name, reversed(numbers)))
        return numbers[name]

    def cut(self, *, source: int | None = None, target: int) -> np.ndarray:
        """The bytes of a model from the tensor `source`, by default the input, to `target`. This one is used up."""
        import flatbuffers

        main, needed, operators = self.main, {target}, []
        for operator in reversed(main.operators):
            if not (needed - {source}).isdisjoint(operator.outputs):
                operators.append(operator)
                needed.update(operator.inputs)
        main.operators, main.outputs = operators[::-1], [target]
        main.inputs = main.inputs if source is None else [source]
        for number, tensor in enumerate(main.tensors):
            tensor.buffer = tensor.buffer if number in needed else 0
        used = {tensor.buffer for graph in self.model.subgraphs for tensor in graph.tensors}
        for number, buffer in enumerate(self.model.buffers):
            buffer.data = buffer.data if number in used else None
        self.model.signatureDefs = self.model.metadata = None
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return np.frombuffer(builder.Output(), np.uint8)


def _with_axes(values: np.ndarray, axes: int) -> np.ndarray:
    return values.reshape((1,) * (axes - values.ndim) + values.shape)
