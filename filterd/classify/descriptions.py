"""Puts a picture into everyday words, so that an adult can tell what was on without seeing it."""

from functools import cache

import numpy as np

from filterd.classify.person_check import load_person_check
from filterd.classify.topics import load_topic_model
from filterd.inference.siglip import LOGIT_SCALE, Vector

BARE = "bare skin"
_MOST = 3
_NEAR = 2.5  # logits behind the best


@cache
def _vocabulary() -> tuple[list[str], Vector]:
    """Returns the descriptions and their vectors. Without `BARE`, a nude would be put into harmless words."""
    model, bare = load_topic_model(), load_person_check().bare
    return [*model.everyday_words, *[BARE] * len(bare)], np.concatenate([model.everyday, bare])


def nearest_descriptions(picture: Vector) -> tuple[str, ...]:
    """Returns the few descriptions that fit SigLIP's vector of a picture best, the best first."""
    words, vectors = _vocabulary()
    logits = LOGIT_SCALE * vectors @ picture
    near = np.argsort(-logits)[: np.count_nonzero(logits > logits.max() - _NEAR)]
    return tuple(dict.fromkeys(words[number] for number in near))[:_MOST]
