"""Turns the published weights of MobileNetV3-small (Apache-2.0) into an ONNX graph."""

from pathlib import Path

import numpy as np

from filterd.inference.graph_builder import GraphBuilder

REPO = "timm/mobilenetv3_small_100.lamb_in1k"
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
    from safetensors.numpy import load_file

    net = _ConvBuilder(load_file(weights))
    x = net.add("HardSwish", net.conv("pixels", "conv_stem", "bn1", stride=2))
    for stage, count in enumerate(_BLOCKS_PER_STAGE):
        for index in range(count):
            x = _block(net, x, stage, index)
    x = net.add("HardSwish", net.conv(x, "blocks.5.0.conv", "blocks.5.0.bn1"))
    x = net.add("HardSwish", net.conv(net.add("GlobalAveragePool", x), "conv_head"))
    vector = net.add("Flatten", x, output="vector")
    head = [net.constant(net.weights[f"classifier.{part}"]) for part in ("weight", "bias")]
    net.add("Gemm", vector, *head, output="logits", transB=1)

    return net.model({"pixels": (1, 3, "height", "width")}, {"vector": (1, 1024), "logits": (1, 1000)})


class _ConvBuilder(GraphBuilder):
    """Adds timm's convolutions to a graph."""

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


def _block(net: _ConvBuilder, x: str, stage: int, index: int) -> str:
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
