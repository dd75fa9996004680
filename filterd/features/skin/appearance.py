"""What two networks make of a picture and of the body in it."""

import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image
from filterd.features.sample import Sample, embedding_of
from filterd.inference.detector import NUDENET_LABELS, nudenet_path
from filterd.inference.embedding import Embedder
from filterd.inference.onnx_session import open_session
from filterd.inference.two_stage_nudenet import FEATURE_MAPS, LOGIT_MAPS, GraphCache

PARTS = {"scene": 1024, "body": 1024, "detector peaks": 448, "detector at the body": 448}
"""The parts of a description, in order, and their lengths."""

_GRAPH_NAME = "nudenet-320n-inner-1.onnx"
_TRUNK_LABELS = [
    index
    for index, label in enumerate(NUDENET_LABELS)
    if any(part in label for part in ("BELLY", "BREAST", "ARMPITS", "BUTTOCKS"))
]
_STRIDE = 32
_BODY_PER_BOX = 2.5
_LEAST_BODY = 0.4  # of the picture's shorter side


class Appearance:
    """Safe to share between threads."""

    def __init__(self, embedder: Embedder, keep: GraphCache) -> None:
        self._embedder = embedder
        self._session = open_session(keep(_GRAPH_NAME, _graph_with_inner_outputs))

    def describe(self, sample: Sample) -> NDArray[np.float32] | None:
        """The values of `PARTS`, for a sample that has a view."""
        if sample.view is None:
            return None
        pixels = sample.view.transpose(2, 0, 1)[None] / np.float32(255)
        pixels = np.pad(pixels, [(0, 0), (0, 0), *((0, -side % _STRIDE) for side in pixels.shape[2:])])
        outputs = self._session.run(None, {"images": pixels})
        boxes, *maps = (output.reshape(output.shape[1], -1) for output in outputs)
        features = maps[: len(FEATURE_MAPS)]
        # Far below any score that would count as a find, the detector still ranks where a trunk may be.
        trunk = [logits[_TRUNK_LABELS].max(axis=0) for logits in maps[len(FEATURE_MAPS) :]]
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


def _graph_with_inner_outputs() -> bytes:
    import onnx  # large, and not needed again once the graph is kept

    model = onnx.load(nudenet_path())
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, FEATURE_MAPS + LOGIT_MAPS))
    return bytes(model.SerializeToString())
