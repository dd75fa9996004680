"""SigLIP's text tower, which gives words a vector near those of the pictures that they describe."""

from pathlib import Path

import numpy as np

from filterd.inference import siglip
from filterd.inference.onnx_session import Session
from filterd.inference.transformer import TransformerBuilder

SHA256 = "8562f531a30d86b9dbae8c41aa56cafcf6ea160fc64f1fb4ba5ce256155d57f6"  # of the text tower alone
TOKENIZER_SHA256 = "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322"
DOWNLOAD_MB = 1164
GRAPH_NAME = f"siglip-text-{SHA256[:12]}-1.onnx"
MAX_CHARACTERS = 200
_PREFIX = "text_model."
_TOKEN_TABLE = f"{_PREFIX}embeddings.token_embedding.weight"
_TOKENS = 64
_TEMPLATE = "this is a photo of {}."


class SigLipText:
    """The text tower, run in this process. Its table of tokens is most of it, and stays on the disk."""

    def __init__(self, graph: Path, weights: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        self._session, self._weights = Session(graph), weights
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()

    def encode(self, description: str) -> siglip.Vector:
        """Returns the unit vector of what a picture might show, such as `a red bus`."""
        from safetensors import safe_open

        ids = self._tokenizer.encode(_TEMPLATE.format(description.lower())).ids
        with safe_open(self._weights, "numpy") as file:
            table = file.get_slice(_TOKEN_TABLE)
            tokens = np.concatenate([table[number : number + 1] for number in [*ids[: _TOKENS - 1], ids[-1]]])
        return np.asarray(self._session.run(None, {"tokens": tokens[None]})[0][0])


def build_graph(weights: Path) -> bytes:
    """Returns the tower's ONNX model, which takes the rows of 64 `tokens` and gives a unit `vector`."""
    from safetensors import safe_open

    with safe_open(weights, "numpy") as file:
        names = set(file.keys()) - {_TOKEN_TABLE}
        tensors = {name.removeprefix(_PREFIX): file.get_tensor(name) for name in names}
    net = TransformerBuilder(tensors, siglip.ENCODER)
    placed = net.add("Add", "tokens", net.constant(tensors["embeddings.position_embedding.weight"]))
    encoded = net.norm(net.encode(placed, "encoder.layers"), "final_layer_norm")
    last = net.add("Gather", encoded, net.constant(_TOKENS - 1, np.int64), axis=1)
    net.add("LpNormalization", net.linear(last, "head"), output="vector")
    return net.model({"tokens": (1, _TOKENS, siglip.WIDTH)}, {"vector": (1, siglip.WIDTH)})
