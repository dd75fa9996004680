"""Turns the published weights of a ViT image classifier, as Transformers saves it, into an ONNX graph."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from filterd.core.errors import ModelError
from filterd.core.settings import first_problem
from filterd.inference.transformer import BlockNames, Encoder, TransformerBuilder

WEIGHTS, CONFIG, PREPROCESSOR = "model.safetensors", "config.json", "preprocessor_config.json"
GRAPH_VERSION = 1
_NAMES = BlockNames(
    attention_norm="layernorm_before",
    query="attention.attention.query",
    key="attention.attention.key",
    value="attention.attention.value",
    attention_output="attention.output.dense",
    mlp_norm="layernorm_after",
    mlp_input="intermediate.dense",
    mlp_output="output.dense",
)


class _JsonFile(BaseModel):
    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            raise ModelError(f"{path} does not describe a ViT classifier: {first_problem(error)}") from None


class VitConfig(_JsonFile):
    """What is needed of a model's `config.json`. The defaults are those of Transformers."""

    model_type: Literal["vit"]
    id2label: dict[int, str] = {0: "LABEL_0", 1: "LABEL_1"}
    problem_type: str | None = None
    image_size: int = Field(224, ge=16, le=1024)
    num_hidden_layers: int = Field(12, ge=1, le=64)
    num_attention_heads: int = Field(12, ge=1)
    layer_norm_eps: float = 1e-12
    hidden_act: Literal["gelu", "gelu_new", "gelu_pytorch_tanh"] = "gelu"


class VitPreprocessor(_JsonFile):
    """What is needed of its `preprocessor_config.json`."""

    do_normalize: bool = True
    image_mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    image_std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.5, 0.5, 0.5)


def build_graph(weights: Path, config: VitConfig) -> bytes:
    """Returns the ONNX model, which takes normalised `pixels` and gives `logits`.

    It is not quantized, since nobody has measured what that would do to this model's scores.
    """
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    gelu = "none" if config.hidden_act == "gelu" else "tanh"
    encoder = Encoder(
        _NAMES, config.num_hidden_layers, config.num_attention_heads, config.layer_norm_eps, gelu
    )
    try:
        net = TransformerBuilder(load_file(weights), encoder)
        patches = net.tokens(net.patches("pixels", "vit.embeddings.patch_embeddings.projection"))
        x = net.add("Concat", net.constant(net.weights["vit.embeddings.cls_token"]), patches, axis=1)
        x = net.add("Add", x, net.constant(net.weights["vit.embeddings.position_embeddings"]))
        x = net.add("Gather", net.encode(x, "vit.encoder.layer"), net.constant(0, np.int64), axis=1)
        net.add("Identity", net.linear(net.norm(x, "vit.layernorm"), "classifier"), output="logits")
    except KeyError as error:
        raise ModelError(f"{weights} is not a ViT image classifier: it has no {error.args[0]}") from None
    except (OSError, SafetensorError, TypeError) as error:
        raise ModelError(f"cannot read {weights}: {error}") from None
    return net.model({"pixels": (1, 3, config.image_size, config.image_size)}, {"logits": (1, "labels")})
