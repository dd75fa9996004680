"""The check on every frame: did the picture, or a part of it, change in a way that motion does not explain?"""

import cv2
import numpy as np

from filterd.picture import Image

_GRID = (8, 6)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_USUAL_CONTRAST = 40.0
_JUMP = 12.0
_OVER_MOTION = 2.0
_CELLS = 3
_MOTION_DECAY = 0.85
_DRIFT = 30.0


class ChangeCheck:
    """Compares thumbs cell by cell. Levels are scaled to the contrast, so that dim video is checked as keenly."""

    def __init__(self) -> None:
        self._last: Image | None = None
        self._looked: Image | None = None
        self._motion = np.zeros(_GRID[::-1], np.float32)
        self._level = 1.0

    def abrupt(self, thumb: Image) -> bool:
        """Takes the next frame's thumb."""
        last, self._last = self._last, thumb
        if last is None:
            return True
        change = _cell_change(thumb, last)
        explained = _OVER_MOTION * cv2.dilate(self._motion, _NEIGHBOURS) + _JUMP * self._level
        abrupt = np.count_nonzero(change > explained) >= _CELLS
        # A cut is not motion: counting it would hide the next one.
        self._motion = np.maximum(
            _MOTION_DECAY * self._motion, np.minimum(change, explained / 3) if abrupt else change
        )
        return bool(abrupt)

    def drifted(self) -> bool:
        """Whether the picture has slowly become another since the last look, as in a fade."""
        if self._last is None or self._looked is None:
            return True
        return bool(_cell_change(self._last, self._looked).mean() > _DRIFT * self._level)

    def looked(self) -> None:
        self._looked = self._last
        if self._last is not None:
            self._level = min(max(float(cv2.meanStdDev(self._last[0])[1][0, 0]) / _USUAL_CONTRAST, 0.25), 1.0)


def _cell_change(thumb: Image, other: Image) -> Image:
    luma, blue, red = cv2.absdiff(thumb.reshape(3, -1), other.reshape(3, -1)).reshape(thumb.shape)
    return cv2.resize(cv2.max(luma, cv2.add(blue, red)), _GRID, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
