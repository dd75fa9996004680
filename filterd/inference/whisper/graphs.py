"""Turns Whisper's published weights into two ONNX graphs: the encoder, and a step of the decoder.

Each takes the keys and values that its attention has so far, and gives them back with its own added, under
the same names after `NEW`. Those in `own_` are of its own tokens, and those in `sound_` are the decoder's
view of the sound. Keys have the shape (heads, 64, count), and values (heads, count, 64).
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from filterd.inference.graph_builder import Shape
from filterd.inference.transformer import LayerBuilder

VERSION = 1
NEW = "new_"
_HEAD_WIDTH = 64
_FLOAT, _INT64 = 1, 7  # as ONNX numbers its types


class _WhisperBuilder(LayerBuilder):
    """Adds Whisper's layers to a graph, all of them in 8 bits. Tokens have the shape (count, width)."""

    def __init__(self, path: Path) -> None:
        from safetensors.numpy import load_file

        weights = {name.removeprefix("model."): array for name, array in load_file(path).items()}
        weights["logits.weight"] = weights["decoder.embed_tokens.weight"]
        for name in [name for name in weights if name.endswith(("k_proj.weight", "logits.weight"))]:
            weights[name.replace("weight", "bias")] = np.zeros(len(weights[name]))
        super().__init__(weights, epsilon=1e-5, gelu="none")
        self.width = weights["logits.weight"].shape[1]
        self.blocks = sum(name.startswith("encoder.") and name.endswith("fc1.weight") for name in weights)
        self.inputs: dict[str, Shape] = {}
        self.outputs: dict[str, Shape] = {}
        self._heads = self.width // _HEAD_WIDTH

    def given(self, name: str, *shape: int | str) -> str:
        self.inputs[name] = shape or None
        return name

    def memory(self, kind: str, block: int) -> tuple[str, str]:
        """Returns the keys and values that are given."""
        return (
            self.given(f"{kind}_keys{block}", self._heads, _HEAD_WIDTH, kind),
            self.given(f"{kind}_values{block}", self._heads, kind, _HEAD_WIDTH),
        )

    def remember(self, x: str, name: str, kind: str, block: int) -> tuple[str, str]:
        """Returns the given keys and values with those of `x` after them, which are outputs too."""
        keys, values = self.memory(kind, block)
        self.outputs |= {NEW + keys: None, NEW + values: None}
        return (
            self.add(
                "Concat", keys, self._by_heads(x, f"{name}.k_proj", (1, 2, 0)), axis=2, output=NEW + keys
            ),
            self.add("Concat", values, self._by_heads(x, f"{name}.v_proj"), axis=1, output=NEW + values),
        )

    def attend(self, x: str, name: str, kind: str, keys: str, values: str) -> tuple[str, str]:
        """Returns what attention adds to the tokens, and its weights."""
        queries = self.add("Mul", self._by_heads(x, f"{name}.q_proj"), self.constant(_HEAD_WIDTH**-0.5))
        scores = self.add("Add", self.add("MatMul", queries, keys), self.given(f"{kind}_bias"))
        weights = self.add("Softmax", scores)
        mixed = self.add("Transpose", self.add("MatMul", weights, values), perm=(1, 0, 2))
        return self.linear(self.reshape(mixed, 0, -1), f"{name}.out_proj", quantized=True), weights

    def self_attention(self, x: str, layer: str, block: int) -> str:
        y, name = self.norm(x, f"{layer}.self_attn_layer_norm"), f"{layer}.self_attn"
        return self.add("Add", x, self.attend(y, name, "own", *self.remember(y, name, "own", block))[0])

    def mlp(self, x: str, layer: str) -> str:
        y = self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1", quantized=True)
        return self.add("Add", x, self.linear(self.gelu(y), f"{layer}.fc2", quantized=True))

    def placed(self, x: str, side: str) -> str:
        return self.add("Add", x, self.rows(f"{side}.embed_positions", "positions"))

    def rows(self, table: str, numbers: str) -> str:
        halves = self.constant(self.weights[f"{table}.weight"], np.float16)  # as they were trained
        picked = self.add("Gather", halves, self.add("Cast", self.given(numbers), to=_INT64))
        return self.add("Cast", picked, to=_FLOAT)

    def _by_heads(self, x: str, name: str, order: Sequence[int] = (1, 0, 2)) -> str:
        split = self.reshape(self.linear(x, name, quantized=True), -1, self._heads, _HEAD_WIDTH)
        return self.add("Transpose", split, perm=order)


def build_encoder(weights: Path) -> bytes:
    """Returns the model that takes mel `bands`, and the `positions` of every second column of them."""
    net = _WhisperBuilder(weights)
    x = net.given("bands")
    for stride in (1, 2):
        kernel, bias = (net.weights[f"encoder.conv{stride}.{part}"] for part in ("weight", "bias"))
        x = net.gelu(
            net.add("Conv", x, net.constant(kernel), net.constant(bias), pads=[1, 1], strides=[stride])
        )
    x = net.placed(net.add("Transpose", net.reshape(x, net.width, -1)), "encoder")
    for block in range(net.blocks):
        layer = f"encoder.layers.{block}"
        x = net.mlp(net.self_attention(x, layer, block), layer)
    x = net.norm(x, "encoder.layer_norm")
    for block in range(net.blocks):
        net.remember(x, f"decoder.layers.{block}.encoder_attn", "sound", block)
    return net.model(net.inputs, net.outputs)


def build_decoder(weights: Path, alignment_heads: Sequence[Sequence[int]]) -> bytes:
    """Returns the model that takes `tokens` and their `positions`.

    For each it gives the `log_probs` of the next, and the `attention` to the sound of the alignment heads,
    each of which is named by its block and its number.
    """
    net, aligned = _WhisperBuilder(weights), []
    x = net.placed(net.rows("decoder.embed_tokens", "tokens"), "decoder")
    for block in range(net.blocks):
        layer = f"decoder.layers.{block}"
        x = net.self_attention(x, layer, block)
        y = net.norm(x, f"{layer}.encoder_attn_layer_norm")
        y, attention = net.attend(y, f"{layer}.encoder_attn", "sound", *net.memory("sound", block))
        x = net.mlp(net.add("Add", x, y), layer)
        if heads := [head for number, head in alignment_heads if number == block]:
            aligned.append(net.add("Gather", attention, net.constant(heads, np.int64)))
    logits = net.linear(net.norm(x, "decoder.layer_norm"), "logits", quantized=True)
    net.add("LogSoftmax", logits, output="log_probs")
    net.add("Concat", *aligned, axis=0, output="attention")
    return net.model(net.inputs, {"log_probs": None, "attention": None, **net.outputs})
