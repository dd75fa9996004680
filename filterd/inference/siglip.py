"""SigLIP 2 (Apache-2.0), which puts pictures and their descriptions near each other in one space."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image
from filterd.inference.onnx_session import Session
from filterd.inference.transformer import BlockNames, Encoder, TransformerBuilder

REPO = "google/siglip2-base-patch16-224"
SHA256 = "2f6642a27a34c396ffe6b0ec695884aef21cbc1cb9d8bf21e20c4c87e79e9f2f"  # of the vision tower alone
DOWNLOAD_MB = 372
GRAPH_NAME = f"siglip-{SHA256[:12]}-1.onnx"
WIDTH = 768
LOGIT_SCALE = 112.67  # what the model was trained to multiply a cosine by
PATCH_PX = 16
_TRAINED_PATCHES = 14  # along each side
TRAINED_SIDE_PX = PATCH_PX * _TRAINED_PATCHES
_MAX_ASPECT = 2.5
_NAMES = BlockNames(
    attention_norm="layer_norm1",
    query="self_attn.q_proj",
    key="self_attn.k_proj",
    value="self_attn.v_proj",
    attention_output="self_attn.out_proj",
    mlp_norm="layer_norm2",
    mlp_input="mlp.fc1",
    mlp_output="mlp.fc2",
)
ENCODER = Encoder(_NAMES, blocks=12, heads=12, epsilon=1e-6, gelu="tanh")

Vector = NDArray[np.float32]


class VectorSource(Protocol):
    """Anything that gives SigLIP's vectors, in this process or through another."""

    def encode(self, picture: Image) -> Vector:
        """Returns the unit vector of a picture of an `input_size`, or raises ModelError."""

    def encode_text(self, description: str) -> Vector:
        """Returns the unit vector of a description, or raises ModelError."""


class SigLip:
    """The vision tower, run in this process."""

    def __init__(self, graph: Path) -> None:
        self._session = Session(graph)

    def encode(self, picture: Image) -> Vector:
        pixels = picture.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 127.5 - 1
        return np.asarray(self._session.run(None, {"pixels": pixels})[0][0])


def input_size(aspect: float, patches: int) -> tuple[int, int]:
    """Returns the width and height at which a picture has about so many patches. Each costs the same."""
    aspect = min(max(aspect, 1 / _MAX_ASPECT), _MAX_ASPECT)
    width, height = (PATCH_PX * round(math.sqrt(patches * ratio)) for ratio in (aspect, 1 / aspect))
    return width, height


def build_graph(weights: Path, quantized: bool = True) -> bytes:
    """Returns the vision tower's ONNX model, which takes `pixels` from -1 to 1 and gives a unit `vector`."""
    from safetensors.numpy import load_file

    tensors = {name.removeprefix("vision_model."): array for name, array in load_file(weights).items()}
    net = TransformerBuilder(tensors, replace(ENCODER, quantized=quantized))
    patches = net.patches("pixels", "embeddings.patch_embedding")
    trained = tensors["embeddings.position_embedding.weight"].T.reshape(1, WIDTH, _TRAINED_PATCHES, -1)
    positions = net.add("Resize", net.constant(trained), "", "", net.add("Shape", patches), mode="cubic")
    tokens = net.tokens(net.add("Add", patches, positions))
    pooled = _pooled(net, net.norm(net.encode(tokens, "encoder.layers"), "post_layernorm"))
    net.add("LpNormalization", net.reshape(pooled, 1, WIDTH), output="vector")
    return net.model({"pixels": (1, 3, "height", "width")}, {"vector": (1, WIDTH)})


def _pooled(net: TransformerBuilder, tokens: str) -> str:
    """Adds the head, in which one learnt token attends to all the others."""
    matrices, biases = (
        np.split(net.weights[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias")
    )
    inputs = net.constant(net.weights["head.probe"]), tokens, tokens
    x = net.linear(
        net.attend(*map(net.affine, inputs, matrices, biases, strict=True)), "head.attention.out_proj"
    )
    hidden = net.gelu(net.linear(net.norm(x, "head.layernorm"), "head.mlp.fc1"))
    return net.add("Add", x, net.linear(hidden, "head.mlp.fc2"))
