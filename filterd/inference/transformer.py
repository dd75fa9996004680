"""The parts of a transformer's graph, which SigLIP, Whisper and ViT classifiers share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filterd.inference.graph_builder import GraphBuilder, Weights

# Without VNNI a processor adds pairs of products in 16 bits, which weights of a full 8 bits would overflow.
_LARGEST_WEIGHT = 63


@dataclass(frozen=True, slots=True)
class BlockNames:
    """What a checkpoint calls the layers of one encoder block."""

    attention_norm: str
    query: str
    key: str
    value: str
    attention_output: str
    mlp_norm: str
    mlp_input: str
    mlp_output: str


@dataclass(frozen=True, slots=True)
class Encoder:
    """The form of an encoder. `gelu` is `tanh` or `none`, as ONNX names its approximations.

    A `quantized` one multiplies in 8 bits, except at the end of each MLP, whose inputs have large outliers.
    """

    names: BlockNames
    blocks: int
    heads: int
    epsilon: float
    gelu: str
    quantized: bool = False


class LayerBuilder(GraphBuilder):
    """Adds the plain layers of a transformer to a graph, by the names of their weights."""

    def __init__(self, weights: Weights, epsilon: float, gelu: str) -> None:
        super().__init__(weights)
        self._epsilon, self._gelu = epsilon, gelu

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, approximate=self._gelu)

    def norm(self, x: str, name: str) -> str:
        gain, shift = map(self.constant, self._layer(name))
        return self.add("LayerNormalization", x, gain, shift, epsilon=self._epsilon)

    def linear(self, x: str, name: str, quantized: bool = False) -> str:
        matrix, bias = self._layer(name)
        if not quantized:
            return self.affine(x, matrix, bias)
        scales = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT
        levels = self.constant(np.round(matrix.T / scales), np.int8)
        inputs = x, levels, self.constant(scales), "", self.constant(bias)
        return self.add("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def affine(self, x: str, matrix: NDArray[Any], bias: NDArray[Any]) -> str:
        return self.add("Add", self.add("MatMul", x, self.constant(matrix.T)), self.constant(bias))

    def _layer(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


class TransformerBuilder(LayerBuilder):
    """Adds an encoder's blocks to a graph. Tokens have the shape (1, count, width)."""

    def __init__(self, weights: Weights, encoder: Encoder) -> None:
        super().__init__(weights, encoder.epsilon, encoder.gelu)
        self._encoder = encoder

    def patches(self, pixels: str, name: str) -> str:
        """Adds the embedding of square patches. It gives a map of the shape (1, width, rows, columns)."""
        kernel, bias = self._layer(name)
        return self.add("Conv", pixels, self.constant(kernel), self.constant(bias), strides=kernel.shape[2:])

    def tokens(self, patches: str) -> str:
        return self.add("Transpose", self.reshape(patches, 0, 0, -1), perm=[0, 2, 1])

    def encode(self, x: str, prefix: str) -> str:
        """Adds every block. Their weights are named by the prefix and their number."""
        names, quantized = self._encoder.names, self._encoder.quantized
        for block in (f"{prefix}.{number}." for number in range(self._encoder.blocks)):
            y = self.norm(x, block + names.attention_norm)
            parts = (
                self.linear(y, block + each, quantized) for each in (names.query, names.key, names.value)
            )
            x = self.add(
                "Add", x, self.linear(self.attend(*parts), block + names.attention_output, quantized)
            )
            y = self.gelu(
                self.linear(self.norm(x, block + names.mlp_norm), block + names.mlp_input, quantized)
            )
            x = self.add("Add", x, self.linear(y, block + names.mlp_output))
        return x

    def attend(self, query: str, key: str, value: str) -> str:
        heads = self._encoder.heads
        return self.add("MultiHeadAttention", query, key, value, domain="com.microsoft", num_heads=heads)
