"""What the engine needs of a detector, and NudeNet as the default one."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from filterd.errors import ModelError
from filterd.features.borders import Box
from filterd.features.network import open_session
from filterd.picture import Image

EXPLICIT = "explicit"
REVEALING = "revealing"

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
    "ARMPITS_EXPOSED": None,
    "FACE_MALE": None,
    "BELLY_EXPOSED": REVEALING,
    "MALE_GENITALIA_EXPOSED": EXPLICIT,
    "ANUS_COVERED": None,
    "FEMALE_BREAST_COVERED": None,
    "BUTTOCKS_COVERED": None,
}
_STRIDE = 32
_LEAST_SCORE = 0.05
_SAME_OBJECT_OVERLAP = 0.45


@dataclass(frozen=True, slots=True)
class Detection:
    """`box` is None where the score is for the whole picture."""

    label: str
    score: float
    model: str
    box: Box | None = None


class Detector(Protocol):
    @property
    def labels(self) -> Mapping[str, str | None]:
        """Every label that it can give, with its category if it has one."""

    def detect(self, view: Image) -> list[Detection]: ...


def nudenet_path() -> Path:
    """The weights in their maker's package, found without importing it."""
    return Path(str(distribution("nudenet").locate_file("nudenet/320n.onnx")))


class NudeNet:
    """NudeNet 320n, or another network with its input and output."""

    labels = NUDENET_LABELS

    def __init__(self, path: Path | None = None) -> None:
        self._name = path.stem if path else "nudenet-320n"
        self._session = open_session(path or nudenet_path())
        given, made = self._session.get_inputs()[0], self._session.get_outputs()[0]
        if len(given.shape) != 4 or len(made.shape) != 3 or made.shape[1] != 4 + len(self.labels):
            raise ModelError(f"{path} does not have NudeNet's form: one picture in, boxes with 18 scores out")
        self._input = given.name
        self._fixed_size = (
            tuple(given.shape[2:]) if all(isinstance(n, int) for n in given.shape[2:]) else None
        )

    def detect(self, view: Image) -> list[Detection]:
        height, width = view.shape[:2]
        if self._fixed_size:
            canvas_size = self._fixed_size
            scale = min(canvas_size[0] / height, canvas_size[1] / width)
            width, height = max(1, int(width * scale)), max(1, int(height * scale))
            view = cv2.resize(view, (width, height))
        else:
            canvas_size = (height + -height % _STRIDE, width + -width % _STRIDE)
        canvas = np.zeros((1, 3, *canvas_size), np.float32)
        np.multiply(view.transpose(2, 0, 1), np.float32(1 / 255), out=canvas[0, :, :height, :width])
        output = self._session.run(None, {self._input: canvas})[0][0]
        # Each label is read on its own: a stronger harmless label on the same spot must not hide it.
        labels, anchors = np.nonzero(output[4:] >= _LEAST_SCORE)
        scores = output[4:][labels, anchors]
        boxes = output[:4, anchors].T / [width, height, width, height]
        boxes[:, :2] -= boxes[:, 2:] / 2
        kept = cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), scores.tolist(), labels.tolist(), 0, _SAME_OBJECT_OVERLAP
        )
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).clip(0, 1).tolist()
        names = list(self.labels)
        return [Detection(names[labels[i]], float(scores[i]), self._name, Box(*corners[i])) for i in kept]
