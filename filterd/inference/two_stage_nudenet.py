"""NudeNet cut in two, so that boxes are computed only when a score calls for them.

That saves almost a quarter of most looks, and changes no score.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from filterd.core.picture import Image
from filterd.inference.onnx_session import open_session

GraphCache = Callable[[str, Callable[[], bytes]], Path]
"""Stores a graph that is built once, as `hub.derived` does."""

FEATURE_MAPS = [f"/model.{layer}/cv2/act/Mul_output_0" for layer in (15, 18, 21)]
LOGIT_MAPS = [f"/model.22/cv3.{scale}/cv3.{scale}.2/Conv_output_0" for scale in range(3)]
_BETWEEN = LOGIT_MAPS + FEATURE_MAPS


class TwoStageNudeNet:
    size = None  # any

    def __init__(self, network: Path, keep: GraphCache) -> None:
        scores = keep("nudenet-320n-scores-2.onnx", partial(_part, network, ["images"], _BETWEEN))
        boxes = keep("nudenet-320n-boxes-1.onnx", partial(_part, network, _BETWEEN, ["output0"]))
        self._scores, self._boxes = open_session(scores), open_session(boxes)

    def run(self, pixels: Image, rows: Sequence[int], least_score: float) -> Image | None:
        """The whole network's output, or None if no label in `rows` reaches `least_score`."""
        maps = self._scores.run(None, {"images": pixels})
        strongest = np.max([logits[0, rows].max() for logits in maps[: len(LOGIT_MAPS)]])
        if strongest < np.log(least_score / (1 - least_score)):
            return None
        return np.asarray(self._boxes.run(None, dict(zip(_BETWEEN, maps, strict=True)))[0])


def _part(network: Path, inputs: list[str], outputs: list[str]) -> bytes:
    from filterd.inference.nudenet_graphs import part

    return part(network, inputs, outputs)
