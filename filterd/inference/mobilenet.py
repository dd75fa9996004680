"""Turns the published weights of MobileNetV3-small (Apache-2.0) into an ONNX graph."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

REPO = "timm/mobilenetv3_small_100.lamb_in1k"
FILENAME = "model.safetensors"
SHA256 = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
GRAPH_NAME = f"mobilenet-{SHA256[:12]}-1.onnx"

_BLOCKS_PER_STAGE = (1, 2, 3, 2, 3)
_STAGES_THAT_HALVE = (0, 1, 2, 4)
_FIRST_HARD_SWISH_STAGE = 2
_NORM_EPSILON = 1e-5


def build_graph(weights: Path) -> bytes:
    """Returns the ONNX model for these weights.

    The graph takes normalised `pixels` (1, 3, height, width) and gives `vector` and `logits`.
    """
    import onnx  # large, and not needed again once the graph is cached
    from safetensors.numpy import load_file

    net = _GraphBuilder(load_file(weights))
    x = net.add("HardSwish", net.conv("pixels", "conv_stem", "bn1", stride=2))
    for stage, count in enumerate(_BLOCKS_PER_STAGE):
        for index in range(count):
            x = _block(net, x, stage, index)
    x = net.add("HardSwish", net.conv(x, "blocks.5.0.conv", "blocks.5.0.bn1"))
    x = net.add("HardSwish", net.conv(net.add("GlobalAveragePool", x), "conv_head"))
    vector = net.add("Flatten", x, output="vector")
    head = [net.constant(net.weights[f"classifier.{part}"]) for part in ("weight", "bias")]
    net.add("Gemm", vector, *head, output="logits", transB=1)

    def tensor(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op, inputs, [out], **options) for op, inputs, out, options in net.nodes],
        "mobilenet",
        [tensor("pixels", 1, 3, "height", "width")],
        [tensor("vector", 1, 1024), tensor("logits", 1, 1000)],
        [onnx.numpy_helper.from_array(array, name) for name, array in net.constants.items()],
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


class _GraphBuilder:
    """Collects the nodes and constants of an ONNX graph."""

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[tuple[str, tuple[str, ...], str, dict[str, Any]]] = []
        self.constants: dict[str, NDArray[Any]] = {}

    def add(self, op: str, *inputs: str, output: str = "", **options: Any) -> str:
        output = output or f"{op}_{len(self.nodes)}"
        self.nodes.append((op, inputs, output, options))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array.astype(np.float32)
        return name

    def conv(self, x: str, name: str, norm: str = "", stride: int = 1) -> str:
        """Adds a convolution, with the batch normalisation that follows it folded in."""
        kernel = self.weights[f"{name}.weight"]
        if norm:
            gain, shift, mean, variance = (
                self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            scale = gain / np.sqrt(variance + _NORM_EPSILON)
            kernel, bias = kernel * scale[:, None, None, None], shift - mean * scale
        else:
            bias = self.weights[f"{name}.bias"]
        return self.add(
            "Conv",
            x,
            self.constant(kernel),
            self.constant(bias),
            strides=[stride] * 2,
            pads=[kernel.shape[-1] // 2] * 4,
            group=len(kernel) if name.endswith("conv_dw") else 1,
        )


def _block(net: _GraphBuilder, x: str, stage: int, index: int) -> str:
    name = f"blocks.{stage}.{index}"
    activation = "HardSwish" if stage >= _FIRST_HARD_SWISH_STAGE else "Relu"
    stride = 2 if index == 0 and stage in _STAGES_THAT_HALVE else 1
    norms = (f"{name}.bn{number}" for number in (1, 2, 3))
    expands = stage > 0
    y = net.add(activation, net.conv(x, f"{name}.conv_pw", next(norms))) if expands else x
    y = net.add(activation, net.conv(y, f"{name}.conv_dw", next(norms), stride))
    if f"{name}.se.conv_reduce.weight" in net.weights:
        squeezed = net.add("Relu", net.conv(net.add("GlobalAveragePool", y), f"{name}.se.conv_reduce"))
        gate = net.add("HardSigmoid", net.conv(squeezed, f"{name}.se.conv_expand"), alpha=1 / 6, beta=0.5)
        y = net.add("Mul", y, gate)
    y = net.conv(y, f"{name}.conv_pwl" if expands else f"{name}.conv_pw", next(norms))
    return net.add("Add", x, y) if index else y
