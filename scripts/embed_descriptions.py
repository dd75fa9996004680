"""Makes the person check's model from its `descriptions.yaml`: python scripts/embed_descriptions.py

It needs the `bench` extra, and fetches SigLIP's text tower (1.1 GB), which users never need.
"""

import filterd  # noqa: F401  (switches off telemetry before the libraries are imported)

# isort: split
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import yaml
from onnxruntime import InferenceSession
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from filterd.classify.model_files import ModelFiles, save_model
from filterd.classify.person_check import KIND, VERSION
from filterd.inference import hub, siglip
from filterd.inference.transformer import TransformerBuilder

FOLDER = Path(__file__).parents[1] / "models" / KIND
TOKENS = 64


def text_encoder() -> Callable[[str], siglip.Vector]:
    tower = hub.fetch(hub.HubFile(siglip.REPO, "model.safetensors", tensors="text_model."), None)
    weights = {name.removeprefix("text_model."): array for name, array in load_file(tower).items()}
    tokenizer = Tokenizer.from_file(
        str(hub.fetch(hub.HubFile(siglip.REPO, "tokenizer.json"), None))
    ).compile()
    net = TransformerBuilder(weights, siglip.ENCODER)
    encoded = net.norm(net.encode("tokens", "encoder.layers"), "final_layer_norm")
    net.add("Identity", net.linear(encoded, "head"), output="vectors")
    shape = (1, TOKENS, siglip.WIDTH)
    session = InferenceSession(net.model({"tokens": shape}, {"vectors": shape}))

    def encode(text: str) -> siglip.Vector:
        tokens = weights["embeddings.token_embedding.weight"][tokenizer.encode(text.lower()).ids]
        tokens = tokens + weights["embeddings.position_embedding.weight"]
        last = session.run(None, {"tokens": tokens[None]})[0][0, -1]
        return last / np.linalg.norm(last)

    return encode


def main() -> None:
    given, encode = yaml.safe_load((FOLDER / "descriptions.yaml").read_text()), text_encoder()
    sides = {"harmless": chain(*given["harmless"].values()), "bare": given["bare"]}
    arrays = {
        side: np.array([encode(given["template"].format(text)) for text in sides[side]]) for side in sides
    }
    save_model(FOLDER, ModelFiles(KIND, VERSION, given, arrays), (FOLDER / "README.md").read_text())


if __name__ == "__main__":
    main()
