"""What a shot looks like, as a short vector: the nearer two point the same way, the more alike they are."""

from collections.abc import Callable

import numpy as np

from filterd.core.picture import Image
from filterd.features.genre.stretch import EMBEDDING

_EMBEDDING_SIZE, _FOLDED_SIZE, _COLOURS = 1024, 512, 64
LIKENESS_SIZE = _FOLDED_SIZE + _COLOURS
_COLOUR_WEIGHT = 0.3


def likeness(feature: Callable[[str], Image | None]) -> Image:
    """Returns the vector of a stretch that the genre tree has read. Those of one shot are added up.

    The embedding's second half is taken from its first, which halves its size and keeps most of its angles.
    """
    embedding, colours = feature(EMBEDDING), feature("average")
    assert colours is not None
    first, second = np.split(np.zeros(_EMBEDDING_SIZE) if embedding is None else embedding, 2)
    return np.concatenate([first - second, _COLOUR_WEIGHT * colours], dtype=np.float32)


def packed(vector: Image) -> bytes:
    """Packs a vector into a signed byte for each value. Only the direction is kept."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))
