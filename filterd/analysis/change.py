"""The check on every frame: did the picture, or a part, change in a way that motion does not explain?"""

import cv2
import numpy as np

from filterd.core.picture import Image

_GRID = (16, 9)
_CELLS = 6  # of 144, so that a picture a quarter as wide and high as the frame is noticed
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FRAME_REACH = np.ones((5, 5), np.uint8)  # how far things may move between frames, in thumb pixels
_LOOK_REACH = np.ones((11, 11), np.uint8)  # and between looks
_USUAL_CONTRAST = 40.0
_JUMP = 12.0
_UNREST_DECAY = 0.93
_DRIFT = 4.0


class ChangeCheck:
    """Notices abrupt changes and slow drift in a stream's thumbs.

    Thresholds follow the contrast, so that dim video is checked as keenly as bright video.
    """

    def __init__(self) -> None:
        self._last: _MotionRange | None = None
        self._marked: _MotionRange | None = None
        self._unrest = np.zeros(_GRID[::-1], np.float32)
        self._contrast = 1.0

    def abrupt(self, thumb: Image) -> bool:
        """Takes the next frame's thumb, and returns whether it differs abruptly from the last."""
        last, self._last = self._last, _MotionRange(thumb, _FRAME_REACH)
        if last is None:
            return True
        novelty = last.novelty(self._last)
        jump, abrupt = _JUMP * self._contrast, False
        if np.count_nonzero(novelty > jump) >= _CELLS:  # most frames end here
            usual = cv2.dilate(self._unrest, _NEIGHBOURS) + jump / 2
            if abrupt := bool(np.count_nonzero(novelty > 2 * usual) >= _CELLS):
                novelty = cv2.min(novelty, usual)  # a cut that raised the bar much would hide the next one
        self._unrest = cv2.max(_UNREST_DECAY * self._unrest, novelty)
        return abrupt

    def drifted(self) -> bool:
        """Returns whether much of the picture has become another since the mark, as in a fade."""
        if self._last is None or self._marked is None:
            return True
        novelty = self._marked.novelty(_MotionRange(self._last.thumb, _LOOK_REACH))
        drift = _DRIFT * self._contrast
        return cv2.mean(np.minimum(novelty, 2 * drift))[0] > drift

    def mark(self) -> None:
        """Makes the latest frame the one from which drift is measured."""
        if self._last is not None:
            self._marked = _MotionRange(self._last.thumb, _LOOK_REACH)
            spread = float(cv2.meanStdDev(self._last.thumb[0])[1][0, 0])
            self._contrast = min(max(spread / _USUAL_CONTRAST, 0.25), 1.0)


class _MotionRange:
    """The range of values that motion could bring to each pixel of a thumb from nearby."""

    def __init__(self, thumb: Image, reach: Image) -> None:
        self.thumb = thumb
        self._values = thumb.reshape(-1, thumb.shape[2])
        self._lowest = cv2.erode(self._values, reach)
        self._highest = cv2.dilate(self._values, reach)

    def novelty(self, other: _MotionRange) -> Image:
        """Returns how far the two thumbs lie outside each other's range, cell by cell."""
        outside = cv2.max(self._outside(other._values), other._outside(self._values))
        luma, blue, red = outside.reshape(self.thumb.shape)
        weighted = cv2.addWeighted(luma, 1, cv2.add(blue, red), 2, 0)
        return np.asarray(cv2.resize(weighted, _GRID, interpolation=cv2.INTER_AREA), np.float32)

    def _outside(self, values: Image) -> Image:
        return cv2.max(cv2.subtract(values, self._highest), cv2.subtract(self._lowest, values))
