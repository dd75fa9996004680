"""What the engine needs of a detector, and NudeNet as the default one."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from filterd.core.errors import ModelError
from filterd.core.picture import Box, Image, Memo, resize
from filterd.inference.onnx_session import Session
from filterd.inference.two_stage_nudenet import TwoStageNudeNet

EXPLICIT = "explicit"
REVEALING = "revealing"
BARE_ARMPITS = "ARMPITS_EXPOSED"

# In the order of the network's output.
NUDENET_LABELS: dict[str, str | None] = {
    "FEMALE_GENITALIA_COVERED": None,
    "FACE_FEMALE": None,
    "BUTTOCKS_EXPOSED": EXPLICIT,
    "FEMALE_BREAST_EXPOSED": EXPLICIT,
    "FEMALE_GENITALIA_EXPOSED": EXPLICIT,
    "MALE_BREAST_EXPOSED": REVEALING,
    "ANUS_EXPOSED": EXPLICIT,
    "FEET_EXPOSED": None,
    "BELLY_COVERED": None,
    "FEET_COVERED": None,
    "ARMPITS_COVERED": None,
    BARE_ARMPITS: None,
    "FACE_MALE": None,
    "BELLY_EXPOSED": REVEALING,
    "MALE_GENITALIA_EXPOSED": EXPLICIT,
    "ANUS_COVERED": None,
    "FEMALE_BREAST_COVERED": None,
    "BUTTOCKS_COVERED": None,
}
_STRIDE = 32
_LEAST_SCORE = 0.1
_SAME_OBJECT_OVERLAP = 0.45


@dataclass(frozen=True, slots=True)
class Detection:
    """One label that a detector saw. `box` is None where the score is for the whole picture."""

    label: str
    score: float
    model: str
    box: Box | None = None


class Detector(Protocol):
    """A model that finds labels in one picture."""

    @property
    def labels(self) -> Mapping[str, str | None]:
        """Every label that it can give, with its category if it has one."""

    @property
    def locates(self) -> bool:
        """Whether it says where each thing is, and so can be given a part of a picture."""

    def detect(self, view: Image, wanted: Collection[str], memo: Memo) -> list[Detection]:
        """Returns what it sees of the wanted labels. If it has failed, their scores are not numbers."""


def nudenet_path() -> Path:
    """Returns the path of the weights in their maker's package, found without importing it."""
    return Path(str(distribution("nudenet").locate_file("nudenet/320n.onnx")))


class NudeNet:
    """NudeNet 320n as a detector: whole, or faster in `two_stages`. Or a network of its form at `path`."""

    labels = NUDENET_LABELS
    locates = True

    def __init__(self, path: Path | None = None, two_stages: TwoStageNudeNet | None = None) -> None:
        self._name = path.stem if path else "nudenet-320n"
        self._network = two_stages or _OneStageNetwork(path or nudenet_path())

    def detect(
        self, view: Image, wanted: Collection[str] = NUDENET_LABELS, memo: Memo | None = None
    ) -> list[Detection]:
        names = [name for name in self.labels if name in wanted]
        rows = [row for row, name in enumerate(self.labels) if name in wanted]
        pixels, width, height = network_input(view, self._network.size)
        output = self._network.run(pixels, rows, _LEAST_SCORE, {} if memo is None else memo)
        if output is None:
            return []
        # Each label is read on its own: a stronger harmless label on the same spot must not hide it.
        all_scores = output[0, 4:][rows]
        if not np.isfinite(all_scores).all():
            return [Detection(name, math.nan, self._name) for name in names]
        labels, anchors = np.nonzero(all_scores >= _LEAST_SCORE)
        scores = all_scores[labels, anchors].tolist()
        boxes = output[0, :4][:, anchors].T / [width, height, width, height]
        boxes[:, :2] -= boxes[:, 2:] / 2
        kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores, labels.tolist(), 0, _SAME_OBJECT_OVERLAP)
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).clip(0, 1).tolist()
        return [Detection(names[labels[i]], scores[i], self._name, Box(*corners[i])) for i in kept]


class _OneStageNetwork:
    """A network run in one piece. `size` is its input's height and width, if they are fixed."""

    def __init__(self, path: Path) -> None:
        self._session = Session(path)
        given, made = self._session.inputs[0], self._session.outputs[0]
        if len(given.shape) != 4 or len(made.shape) != 3 or made.shape[1] != 4 + len(NUDENET_LABELS):
            raise ModelError(f"{path} does not have NudeNet's form: one picture in, boxes with 18 scores out")
        self._input = given.name
        self.size = tuple(given.shape[2:]) if all(isinstance(side, int) for side in given.shape[2:]) else None

    def run(self, pixels: Image, rows: Sequence[int], least_score: float, memo: Memo) -> Image:
        if self not in memo:
            memo[self] = self._session.run(None, {self._input: pixels})[0]
        return np.asarray(memo[self])


def network_input(view: Image, size: tuple[int, ...] | None) -> tuple[Image, int, int]:
    """Returns the network's input, padded with black, and the width and height of the picture in it."""
    height, width = view.shape[:2]
    if size:
        scale = min(size[0] / height, size[1] / width)
        width, height = max(1, int(width * scale)), max(1, int(height * scale))
        view = resize(view, width, height)
    canvas = np.zeros((1, 3, *(size or (height + -height % _STRIDE, width + -width % _STRIDE))), np.float32)
    np.multiply(view.transpose(2, 0, 1), np.float32(1 / 255), out=canvas[0, :, :height, :width])
    return canvas, width, height
