"""Makes the person check's model from its `descriptions.yaml`: python scripts/embed_descriptions.py

It fetches SigLIP's text tower.
"""

from itertools import chain

import numpy as np
import yaml

from filterd.classify.model_files import SHIPPED, ModelFiles, save_model
from filterd.classify.person_check import KIND, VERSION
from filterd.inference.own_siglip import OwnSigLip

FOLDER = SHIPPED / KIND


def main() -> None:
    given, siglip = yaml.safe_load((FOLDER / "descriptions.yaml").read_text()), OwnSigLip(None)
    sides = {"harmless": chain(*given["harmless"].values()), "bare": given["bare"]}
    arrays = {side: np.array([siglip.encode_text(text) for text in sides[side]]) for side in sides}
    save_model(FOLDER, ModelFiles(KIND, VERSION, given, arrays), (FOLDER / "README.md").read_text())


if __name__ == "__main__":
    main()
