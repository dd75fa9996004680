"""Converts Whisper's published weights for CTranslate2, whose own converter needs PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

_HEAD_WIDTH = 64


def convert(weights_path: Path, tokenizer: Path, generation_config: Path, folder: Path) -> None:
    """Writes the model to a folder, with weights of 8 bits."""
    from ctranslate2.specs import WhisperSpec

    weights = {name.removeprefix("model."): array for name, array in load_file(weights_path).items()}
    embeddings = weights["decoder.embed_tokens.weight"]
    heads = embeddings.shape[1] // _HEAD_WIDTH
    blocks = sum(name.startswith("encoder.") and name.endswith("fc1.weight") for name in weights)
    spec = WhisperSpec(blocks, heads, blocks, heads)

    def linear(layer: Any, *names: str) -> None:
        """Fuses several projections into one. Keys have no bias."""
        parts = [weights[f"{name}.weight"] for name in names]
        biases = (
            weights.get(f"{name}.bias", np.zeros(len(part), part.dtype))
            for name, part in zip(names, parts, strict=True)
        )
        layer.weight, layer.bias = np.concatenate(parts), np.concatenate(list(biases))

    def norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(layer: Any, name: str, *groups: str) -> None:
        for projection, group in zip(layer.linear, (*groups, "out"), strict=True):
            linear(projection, *(f"{name}.{part}_proj" for part in group.split()))
        norm(layer.layer_norm, f"{name}_layer_norm")

    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            block = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{block}.self_attn", "q k v")
            if side == "decoder":
                attention(layer.attention, f"{block}.encoder_attn", "q", "k v")
            linear(layer.ffn.linear_0, f"{block}.fc1")
            linear(layer.ffn.linear_1, f"{block}.fc2")
            norm(layer.ffn.layer_norm, f"{block}.final_layer_norm")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    tokens, settings = (json.loads(path.read_bytes()) for path in (tokenizer, generation_config))
    numbers = tokens["model"]["vocab"] | {each["content"]: each["id"] for each in tokens["added_tokens"]}
    spec.register_vocabulary(sorted(numbers, key=numbers.__getitem__))
    spec.config.suppress_ids = settings["suppress_tokens"]
    spec.config.suppress_ids_begin = settings["begin_suppress_tokens"]
    spec.config.alignment_heads = settings["alignment_heads"]
    spec.config.lang_ids = sorted(settings.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
