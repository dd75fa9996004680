"""NudeNet cut in two, so that boxes are computed only when a score calls for them.

That saves almost a quarter of most looks, and changes no score.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from filterd.core.picture import Image, Memo
from filterd.inference.onnx_session import Session

GraphCache = Callable[[str, Callable[[], bytes]], Path]
"""A function that stores a graph that is built once, as `hub.derived` does."""

SCALES = 3
_FEATURE_MAPS = [f"/model.{layer}/cv2/act/Mul_output_0" for layer in (15, 18, 21)]
_LOGIT_MAPS = [f"/model.22/cv3.{scale}/cv3.{scale}.2/Conv_output_0" for scale in range(SCALES)]
_BETWEEN = _LOGIT_MAPS + _FEATURE_MAPS


class TwoStageNudeNet:
    """NudeNet 320n as two ONNX sessions: one for the scores, and one for the boxes."""

    size = None  # any

    def __init__(self, network: Path, keep: GraphCache) -> None:
        scores = keep("nudenet-320n-scores-2.onnx", partial(_subgraph, network, ["images"], _BETWEEN))
        boxes = keep("nudenet-320n-boxes-1.onnx", partial(_subgraph, network, _BETWEEN, ["output0"]))
        self._scores, self._boxes = Session(scores), Session(boxes)

    def run(self, pixels: Image, rows: Sequence[int], least_score: float, memo: Memo) -> Image | None:
        """Returns the whole network's output, or None if no label in `rows` reaches `least_score`."""
        maps = self.maps(pixels, memo)
        strongest = np.max([logits[0, rows].max() for logits in maps[:SCALES]])
        return None if strongest < np.log(least_score / (1 - least_score)) else self.output(maps)

    def maps(self, pixels: Image, memo: Memo) -> list[Image]:
        """Returns the logits at each scale and then the features, computed once for each picture."""
        if self not in memo:
            memo[self] = self._scores.run(None, {"images": pixels})
        return list(memo[self])

    def output(self, maps: list[Image]) -> Image:
        """Returns the boxes and scores that the whole network gives for these maps."""
        return np.asarray(self._boxes.run(None, dict(zip(_BETWEEN, maps, strict=True)))[0])


def _subgraph(network: Path, inputs: list[str], outputs: list[str]) -> bytes:
    from filterd.inference.nudenet_graphs import subgraph

    return subgraph(network, inputs, outputs)
