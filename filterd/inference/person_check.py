"""Checks whether a region that the detector found is an animal or food, and so no person.

Positive evidence of that is the only doubt that may overrule the detector.
"""

from dataclasses import dataclass

import numpy as np

from filterd.core.picture import Box, Image
from filterd.inference.embedding import Embedder

SURE = 0.9  # any lower, and some crops of limbs pass for animals or food
_LEAST_SIDE_PX = 64


@dataclass(frozen=True, slots=True)
class ClassGroup:
    """Some ImageNet classes, judged on a square `context` times the region's size."""

    classes: tuple[int, ...]
    context: float


KINDS = {
    "animal": ClassGroup(tuple(range(398)), context=4.0),
    "food": ClassGroup((*range(924, 966), 987), context=2.5),
}


class PersonCheck:
    """Asks the ImageNet classifier whether a region is surely an animal or food."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def not_a_person(self, view: Image, box: Box) -> bool:
        return any(self.probability(kind, view, box) > SURE for kind in KINDS.values())

    def probability(self, kind: ClassGroup, view: Image, box: Box) -> float:
        logits = self._embedder.embed(_around(view, box, kind.context)).logits
        odds = np.exp(logits - logits.max())
        return float(odds[list(kind.classes)].sum() / odds.sum())


def _around(view: Image, box: Box, context: float) -> Image:
    height, width = view.shape[:2]
    side = max(context * max(box.width * width, box.height * height), _LEAST_SIDE_PX)
    across, down = min(side / width, 1), min(side / height, 1)
    left = min(max((box.left + box.right - across) / 2, 0), 1 - across)
    top = min(max((box.top + box.bottom - down) / 2, 0), 1 - down)
    return Box(left, top, left + across, top + down).crop(view)
