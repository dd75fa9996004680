"""Builds ONNX graphs from published weights, so that no model needs PyTorch or an export step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = Mapping[str, NDArray[Any]]
Shape = Sequence[int | str] | None
"""A tensor's sides, if they are known. One that is given by a name may have any length."""


class GraphBuilder:
    """Collects the nodes and constants of an ONNX graph. Tensors are passed around by their names."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._nodes: list[tuple[str, tuple[str, ...], str, dict[str, Any]]] = []
        self._constants: dict[str, NDArray[Any]] = {}

    def add(self, op: str, *inputs: str, output: str = "", **options: Any) -> str:
        output = output or f"{op}_{len(self._nodes)}"
        self._nodes.append((op, inputs, output, options))
        return output

    def constant(self, values: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants[name] = np.asarray(values, dtype)
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, self.constant(shape, np.int64))

    def model(self, inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> bytes:
        """Returns the ONNX model, whose inputs and outputs are floats."""
        from onnx import TensorProto, helper, numpy_helper  # large, and not needed once a graph is cached

        given, made = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in each.items()]
            for each in (inputs, outputs)
        )
        nodes = [helper.make_node(op, names, [out], **options) for op, names, out, options in self._nodes]
        versions = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(nodes, "filterd", given, made)
        model = helper.make_model(graph, ir_version=9, opset_imports=versions)
        constants = (numpy_helper.from_array(array, name) for name, array in self._constants.items())
        model.graph.initializer.extend(constants)
        return bytes(model.SerializeToString())
