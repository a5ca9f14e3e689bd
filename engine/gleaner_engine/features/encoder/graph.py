"""Builds an int8 graph for onnxruntime, one layer at a time.

Tracing a torch model and then quantising it holds several copies of the weights and takes minutes.
Here each matrix is read, quantised and written in turn, and the runtime's fused operators are used.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx

from gleaner_engine.arrays import Floats

_LARGEST_WEIGHT = 64
"""Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 64 is the most that fits."""
_FUSED = {"DynamicQuantizeMatMul", "MultiHeadAttention", "QuickGelu", "Gelu"}
_PAGE = 4096


class Graph:
    """Values are named by strings. Unless said otherwise they are 1 × frames × channels."""

    INPUT, OUTPUT = "input", "output"
    INT32 = onnx.TensorProto.INT32

    def __init__(self, weight: Callable[[str], Floats], weights_file: BinaryIO, epsilon: float) -> None:
        self.weight = weight
        self._weights_file = weights_file
        self._epsilon = epsilon
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray[Any, Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}{len(self._nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self._nodes.append(onnx.helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def product(self, x: str, matrix: Floats, bias: Floats | None = None) -> str:
        """`x @ matrix.T + bias` in int8, with a scale for each output."""
        scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(matrix / scale[:, None]).astype(np.int8).T
        return self.op("DynamicQuantizeMatMul", x, rounded, scale, *(() if bias is None else ("", bias)))

    def linear(self, x: str, name: str, gain: float = 1.0) -> str:
        return self.product(x, gain * self.weight(f"{name}.weight"), gain * self.weight(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, gain, bias, epsilon=self._epsilon)

    def convolution(
        self,
        x: str,
        kernel: Floats,
        bias: Floats | None = None,
        stride: int = 1,
        pad: tuple[int, int] = (0, 0),
        groups: int = 1,
    ) -> str:
        """Along time, in float32. It is posed as an image of one row, for which the runtime is far faster."""
        image = self.op("Transpose", self.reshape(x, 1, 1, -1, groups * kernel.shape[1]), perm=[0, 3, 1, 2])
        weights = [kernel[:, :, None], *(() if bias is None else (bias,))]
        image = self.op(
            "Conv", image, *weights, strides=[1, stride], pads=[0, pad[0], 0, pad[1]], group=groups
        )
        return self.reshape(self.op("Transpose", image, perm=[0, 2, 3, 1]), 1, -1, len(kernel))

    def save(self, path: Path, output: str, input_channels: int) -> None:
        self._nodes.append(onnx.helper.make_node("Identity", [output], [self.OUTPUT]))
        graph = onnx.helper.make_graph(
            self._nodes,
            "encoder",
            [
                onnx.helper.make_tensor_value_info(
                    self.INPUT, onnx.TensorProto.FLOAT, [1, "time", input_channels]
                )
            ],
            [onnx.helper.make_tensor_value_info(self.OUTPUT, onnx.TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        path.write_bytes(model.SerializeToString())

    def _constant(self, array: np.ndarray[Any, Any]) -> str:
        tensor = onnx.numpy_helper.from_array(array, f"constant{len(self._constants)}")
        if array.nbytes > _PAGE:
            self._weights_file.write(bytes(-self._weights_file.tell() % _PAGE))
            onnx.external_data_helper.set_external_data(
                tensor, Path(self._weights_file.name).name, self._weights_file.tell(), array.nbytes
            )
            self._weights_file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        # Parsed afresh, because a message keeps the memory of a field that was cleared.
        self._constants.append(onnx.TensorProto.FromString(tensor.SerializeToString()))
        return tensor.name
