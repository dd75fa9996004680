"""Describes a picture, and the body in it, by the inner features of two networks."""

import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image, Memo
from filterd.features.sample import Sample, embedding_of
from filterd.inference.detector import NUDENET_LABELS, network_input
from filterd.inference.embedding import Embedder
from filterd.inference.two_stage_nudenet import SCALES, TwoStageNudeNet

PARTS = {"scene": 1024, "body": 1024, "detector peaks": 448, "detector at the body": 448}
"""The parts of a description, in order, and their lengths."""

_TRUNK_LABELS = [
    index
    for index, label in enumerate(NUDENET_LABELS)
    if any(part in label for part in ("BELLY", "BREAST", "ARMPITS", "BUTTOCKS"))
]
_BODY_PER_BOX = 2.5
_LEAST_BODY = 0.4  # of the picture's shorter side


class Appearance:
    """Describes pictures by MobileNetV3's embedding and NudeNet's inner features. Threads may share it."""

    def __init__(self, embedder: Embedder, nudenet: TwoStageNudeNet) -> None:
        self._embedder, self._nudenet = embedder, nudenet

    def describe(self, sample: Sample, memo: Memo) -> NDArray[np.float32] | None:
        """Returns the values of `PARTS`, if the sample has a view. A look at its frame shares the `memo`."""
        if sample.view is None:
            return None
        outputs = self._nudenet.maps(network_input(sample.view, None)[0], memo)
        boxes, *maps = (each.reshape(each.shape[1], -1) for each in (self._nudenet.output(outputs), *outputs))
        features = maps[SCALES:]
        # Far below any score that would count as a find, the detector still ranks where a trunk may be.
        trunk = [logits[_TRUNK_LABELS].max(axis=0) for logits in maps[:SCALES]]
        attention = [np.exp(logits - logits.max()) for logits in trunk]
        body = _square_around(sample.view, *boxes[:4, np.concatenate(trunk).argmax()])
        return np.concatenate(
            [
                embedding_of(sample, self._embedder).vector,
                self._embedder.embed(body).vector,
                *(values.max(axis=1) for values in features),
                *(
                    values @ (weight / weight.sum())
                    for values, weight in zip(features, attention, strict=True)
                ),
            ]
        )


def _square_around(view: Image, x: float, y: float, width: float, height: float) -> Image:
    shorter = min(view.shape[:2])
    side = int(np.clip(_BODY_PER_BOX * max(width, height), _LEAST_BODY * shorter, shorter))
    top, left = np.clip([y - side / 2, x - side / 2], 0, np.subtract(view.shape[:2], side)).astype(int)
    return view[top : top + side, left : left + side]
