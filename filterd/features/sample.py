"""A small copy of a frame, and the values that are computed from it once and shared."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, cast

import cv2

from filterd.core.picture import Image
from filterd.inference.embedding import Embedder, Embedding

SAMPLES_PER_S = 10


@dataclass(frozen=True, slots=True)
class Sample:
    """A small copy of one frame, on which features are measured.

    `rgb` is upright, with square pixels and about the area of 160x90. `view` is the same frame at the
    detector's size, without black borders. About one sample a second has one, and so does the first after an
    abrupt change.
    """

    position_s: float
    rgb: Image
    view: Image | None = None
    shared: dict[object, Any] = field(default_factory=dict, repr=False)


def once[T](measure: Callable[[Sample], T]) -> Callable[[Sample], T]:
    """Makes a function of a sample keep its result there, for every episode and shot that holds it."""

    @wraps(measure)
    def cached(sample: Sample) -> T:
        if measure not in sample.shared:
            sample.shared[measure] = measure(sample)
        return cast(T, sample.shared[measure])

    return cached


@once
def grey(sample: Sample) -> Image:
    return cv2.cvtColor(sample.rgb, cv2.COLOR_RGB2GRAY)


@once
def rgb_histogram(sample: Sample) -> Image:
    """Returns the share of pixels in each of 4 x 4 x 4 colours."""
    counts = cv2.calcHist([sample.rgb], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3)
    return counts.ravel() / (sample.rgb.size // 3)


def embedding_of(sample: Sample, embedder: Embedder) -> Embedding:
    """Returns the embedding of a sample's view, computed once for all who ask."""
    if Embedding not in sample.shared:
        if sample.view is None:
            raise ValueError("this sample has no view")
        sample.shared[Embedding] = embedder.embed(sample.view)
    return cast(Embedding, sample.shared[Embedding])
