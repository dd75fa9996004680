"""Embeds pictures with MobileNetV3, trained on ImageNet."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image
from filterd.inference.onnx_session import Session

_SIDE = 224
_STRIDE = 32
_MAX_ASPECT = 2.5
_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1) * 255


@dataclass(frozen=True, slots=True)
class Embedding:
    """The network's output: the 1024 values before its last layer, and scores for ImageNet's 1000 classes."""

    vector: NDArray[np.float32]
    logits: NDArray[np.float32]

    @property
    def direction(self) -> NDArray[np.float32]:
        """The vector at unit length."""
        return self.vector / np.linalg.norm(self.vector)


class Embedder:
    """Runs MobileNetV3 on pictures. It is safe to share between threads."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def embed(self, rgb: Image) -> Embedding:
        """Embeds a whole picture of any size, scaled to about the area of 224x224 with its aspect kept."""
        aspect = min(max(rgb.shape[1] / rgb.shape[0], 1 / _MAX_ASPECT), _MAX_ASPECT)
        width, height = (
            _STRIDE * round(_SIDE * math.sqrt(ratio) / _STRIDE) for ratio in (aspect, 1 / aspect)
        )
        # Linear scaling is several times faster, and aliases only when it skips pixels.
        method = cv2.INTER_AREA if rgb.shape[1] > 2 * width else cv2.INTER_LINEAR
        pixels = np.array(cv2.split(cv2.resize(rgb, (width, height), interpolation=method)), np.float32)
        pixels -= _MEAN
        pixels /= _SPREAD
        vector, logits = self._session.run(None, {"pixels": pixels[None]})
        return Embedding(vector[0], logits[0])
