"""The check on every frame: did the picture, or a part, change in a way that motion does not explain?"""

from collections import deque

import cv2
import numpy as np

from filterd.core.picture import Box, Image

GRID = (16, 9)
_CELLS = 6  # of 144, so that a picture a quarter as wide and high as the frame is noticed
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FRAME_REACH = np.ones((5, 5), np.uint8)  # how far things may move between frames, in thumb pixels
_LOOK_REACH = np.ones((11, 11), np.uint8)  # and between looks
_STILL = np.ones((1, 1), np.uint8)
_NOISE = 3.0
_USUAL_CONTRAST = 40.0
_JUMP = 12.0
_UNREST_DECAY = 0.93
_DRIFT = 4.0
_CUT_AREA = 0.6
_FLASH_CELLS = 24
_STROBE_FLASHES = 3  # within so many frames:
_STROBE_FRAMES = 30
_FAMILIAR_FRAMES = 8
_UNFAMILIAR_CELLS = 12


class ChangeCheck:
    """Notices abrupt changes and slow drift in a stream's thumbs.

    Thresholds follow the `contrast`, so that dim video is checked as keenly as bright video. `flashed` says
    whether much of the latest frame differed from the one before, even if that is usual here.
    """

    def __init__(self) -> None:
        self.contrast = 1.0
        self.flashed = False
        self._recent: deque[MotionRange] = deque(maxlen=_FAMILIAR_FRAMES)
        self._flashes: deque[bool] = deque(maxlen=_STROBE_FRAMES)
        self._marked: MotionRange | None = None
        self._unrest = np.zeros(GRID[::-1], np.float32)

    def abrupt(self, thumb: Image) -> Box | None:
        """Takes the next frame's thumb, and returns the part that differs abruptly from the last, if any."""
        frame = MotionRange(thumb, _FRAME_REACH)
        part = self._abrupt_part(frame) if self._recent else Box()
        self._recent.append(frame)
        self._flashes.append(self.flashed)
        return part

    def _abrupt_part(self, frame: MotionRange) -> Box | None:
        novelty = self._recent[-1].novelty(frame)
        jump, part, self.flashed = _JUMP * self.contrast, None, False
        if np.count_nonzero(novelty > jump) >= _CELLS:  # most frames end here
            self.flashed = bool(np.count_nonzero(novelty > 2 * jump) >= _FLASH_CELLS)
            usual = cv2.dilate(self._unrest, _NEIGHBOURS) + jump / 2
            if np.count_nonzero(novelty > 2 * usual) >= _CELLS:
                part = cells_box(novelty > jump)
                novelty = cv2.min(novelty, usual)  # a cut that raised the bar much would hide the next one
            elif sum(self._flashes) >= _STROBE_FLASHES:
                # Strobing hides any cut, but keeps returning to a few pictures. An insert is none of them.
                unfamiliar = np.min([each.novelty(frame) for each in self._recent], axis=0) > jump
                part = cells_box(unfamiliar) if np.count_nonzero(unfamiliar) >= _UNFAMILIAR_CELLS else None
        self._unrest = cv2.max(_UNREST_DECAY * self._unrest, novelty)
        return part

    def drifted(self) -> bool:
        """Returns whether much of the picture has become another since the mark, as in a fade."""
        if self._marked is None:
            return True
        novelty = self._marked.novelty(MotionRange(self._recent[-1].thumb, _LOOK_REACH))
        drift = _DRIFT * self.contrast
        return cv2.mean(np.minimum(novelty, 2 * drift))[0] > drift

    def mark(self) -> None:
        """Makes the latest frame the one from which drift is measured."""
        thumb = self._recent[-1].thumb
        self._marked = MotionRange(thumb, _LOOK_REACH)
        self.contrast = min(max(float(cv2.meanStdDev(thumb[0])[1][0, 0]) / _USUAL_CONTRAST, 0.25), 1.0)


def is_cut(abrupt: Box | None) -> bool:
    """Returns whether a part that changed abruptly is so large that the whole picture is another."""
    return abrupt is not None and abrupt.area > _CUT_AREA


def differing_part(thumb: Image, other: Image) -> Box | None:
    """Returns the part in which two thumbs differ by more than a codec's noise, even if only by motion."""
    cells = MotionRange(thumb, _STILL).novelty(MotionRange(other, _STILL)) > _NOISE
    return cells_box(cells) if cells.any() else None


def cells_box(cells: Image) -> Box:
    """Returns the box around these cells of the grid, and one more on each side."""
    left, top, width, height = cv2.boundingRect(cv2.dilate(cells.astype(np.uint8), _NEIGHBOURS))
    return Box(left / GRID[0], top / GRID[1], (left + width) / GRID[0], (top + height) / GRID[1])


class MotionRange:
    """The range of values that motion could bring to each pixel of a thumb from nearby."""

    def __init__(self, thumb: Image, reach: Image) -> None:
        self.thumb = thumb
        self._values = thumb.reshape(-1, thumb.shape[2])
        self._lowest = cv2.erode(self._values, reach)
        self._highest = cv2.dilate(self._values, reach)

    def novelty(self, other: MotionRange) -> Image:
        """Returns how far the two thumbs lie outside each other's range, cell by cell."""
        outside = cv2.max(self._outside(other._values), other._outside(self._values))
        luma, blue, red = outside.reshape(self.thumb.shape)
        weighted = cv2.addWeighted(luma, 1, cv2.add(blue, red), 2, 0)
        return np.asarray(cv2.resize(weighted, GRID, interpolation=cv2.INTER_AREA), np.float32)

    def _outside(self, values: Image) -> Image:
        return cv2.max(cv2.subtract(values, self._highest), cv2.subtract(self._lowest, values))
