"""Makes the topics' model from its `descriptions.yaml`: python -m scripts.make_topic_model CORPUS

It fetches SigLIP's text tower, and examines every clip of `clips` and `everyday` for the bank.
"""

import sys
from itertools import chain
from pathlib import Path

import numpy as np
import yaml

from benchmarks.topic_looks import bank_of, everyday_clips
from filterd.classify import person_check
from filterd.classify.model_files import SHIPPED, ModelFiles, save_model
from filterd.classify.topics import KIND, VERSION
from filterd.inference.own_siglip import OwnSigLip

FOLDER = SHIPPED / KIND


def main() -> None:
    given, siglip = yaml.safe_load((FOLDER / "descriptions.yaml").read_text()), OwnSigLip(None)
    of_topics = (text for topic in given["built_in"].values() for texts in topic.values() for text in texts)
    things = yaml.safe_load((SHIPPED / person_check.KIND / "descriptions.yaml").read_text())["harmless"]
    given["everyday"] = sorted({*given["everyday"], *chain(*things.values())})
    given["descriptions"] = sorted({*of_topics, *given["everyday"]})
    bank, clip_starts = bank_of(everyday_clips(Path(sys.argv[1])))
    arrays = {
        "descriptions": np.array([siglip.encode_text(text) for text in given["descriptions"]], np.float16),
        "bank": np.rint(bank * 127 / np.abs(bank).max(axis=1, keepdims=True)).astype(np.int8),
        "clip_starts": clip_starts,
    }
    save_model(FOLDER, ModelFiles(KIND, VERSION, given, arrays), (FOLDER / "README.md").read_text())


if __name__ == "__main__":
    main()
