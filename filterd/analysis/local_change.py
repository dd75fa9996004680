"""Notices what slides or fades into a part of the picture, too gently for any one frame to show it."""

import math
from collections import deque

import cv2
import numpy as np

from filterd.analysis.change import GRID, MotionRange, cells_box
from filterd.core.picture import Box, Image

_EVERY_S = 0.095
_LAG_S = 0.18  # how much older the thumb is with which one is compared
_REACH = np.ones((7, 7), np.uint8)  # how far things may move in that time, in thumb pixels
_WINDOW = (3, 3)  # cells; about the size of the smallest inset
_NOISE = 15.0
_SETTLING = 4  # comparisons before a change counts as usual, so that a fade does not raise its own bar
_USUAL_GAIN = 0.2
_USUAL_WEIGHT = 0.3
_SURPRISING = 0.8
_MOST_PARTS = 2  # or anything restless would draw every look away from a gentle fade
_EXTENT = 0.7  # of the greatest surprise, which the cells around it must have to belong to it


class LocalChange:
    """Finds the parts of the picture whose change is the most surprising, ten times a second.

    A change is weighed against what is usual in that place, and against that of the rest of the picture.
    """

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, MotionRange]] = deque(maxlen=2)
        self._unsettled: deque[Image] = deque()
        self._usual = np.zeros(GRID[::-1], np.float32)
        self._due_s = -math.inf

    def restart(self) -> None:
        """Notes a cut. Nothing from before it is compared with what follows."""
        self._earlier.clear()
        self._due_s = -math.inf

    def step(self, position_s: float, thumb: Image, contrast: float) -> list[Box]:
        """Takes the next frame's thumb, and returns the parts that deserve a look, the foremost first."""
        if position_s < self._due_s:
            return []
        self._due_s, now = position_s + _EVERY_S, MotionRange(thumb, _REACH)
        while len(self._earlier) > 1 and self._earlier[1][0] <= position_s - _LAG_S:
            self._earlier.popleft()
        parts = self._surprising(self._earlier[0][1].novelty(now), contrast) if self._earlier else []
        self._earlier.append((position_s, now))
        return parts

    def _surprising(self, novelty: Image, contrast: float) -> list[Box]:
        self._unsettled.append(novelty)
        if len(self._unsettled) > _SETTLING:
            cv2.accumulateWeighted(self._unsettled.popleft(), self._usual, _USUAL_GAIN)
        elsewhere = np.partition(novelty, novelty.size // 2, axis=None)[novelty.size // 2]
        expected = _USUAL_WEIGHT * cv2.blur(self._usual, _WINDOW) + elsewhere + _NOISE * contrast
        surprise = cv2.blur(np.sqrt(novelty / expected), _WINDOW, borderType=cv2.BORDER_REFLECT)
        parts: list[Box] = []
        for _ in range(_MOST_PARTS):
            _, peak, _, (column, row) = cv2.minMaxLoc(surprise)
            if peak < _SURPRISING:
                break
            _, groups = cv2.connectedComponents((surprise > _EXTENT * peak).astype(np.uint8))
            parts.append(cells_box(groups == groups[row, column]))
            parts[-1].crop(surprise)[:] = 0
        return parts
