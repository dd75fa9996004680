"""Brings high-dynamic-range pictures (ITU-R BT.2100) to the sRGB that the models were trained on."""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from filterd.core.picture import Image

_REFERENCE_WHITE_NITS = 203
_KNEE = 0.7
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def tone_map(rgb: Image, transfer: ColorTrc) -> Image:
    light = cv2.transform(cv2.LUT(rgb, _light(transfer)), _BT2020_TO_BT709)
    return cv2.convertScaleAbs(cv2.pow(light.clip(0, 1), 1 / 2.4), alpha=255)


@cache
def _light(transfer: ColorTrc) -> Image:
    """Returns the displayed light for each code value: reference white is near 1, and highlights roll off."""
    code = np.linspace(0, 1, 256)
    if transfer == ColorTrc.SMPTE2084:
        power = code ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (
            1 / 0.1593017578125
        )
    else:
        scene = np.where(
            code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
        nits = 1000 * scene**1.2
    light = nits / _REFERENCE_WHITE_NITS
    rolled = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.where(light < _KNEE, light, rolled).astype(np.float32)
