"""How two frames differ, measured on their thumbs.

The paper cited here is "Enhanced Video Classification System Using a Block-Based Motion Vector".
"""

from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from filterd.core.picture import THUMB_SIZE, Image

_WIDTH, _HEIGHT = THUMB_SIZE
_BLOCK_WEIGHTS = (0.15, 0.15, 0.15, 0.15, 0.4)  # the corners, then the middle
_REACH = 4  # of 32 columns
_LEAST_CONTRAST = 8.0


def _block_map() -> Image:
    """Returns each pixel's block: four corners, and the middle laid over them."""
    rows, columns = np.indices((_HEIGHT, _WIDTH))
    blocks = 2 * (rows >= _HEIGHT // 2) + (columns >= _WIDTH // 2)
    blocks[_HEIGHT // 4 : -_HEIGHT // 4, _WIDTH // 4 : -_WIDTH // 4] = 4
    return np.asarray(blocks, np.uint8)


_BLOCKS = _block_map()
_PIXEL_WEIGHTS = (_BLOCK_WEIGHTS / np.bincount(_BLOCKS.ravel()) / 2).astype(np.float32).reshape(5, 1, 1, 1)


class Thumb:
    """One frame's thumb, with the descriptions by which it is compared.

    The dearer ones are made only if a comparison asks for them.
    """

    def __init__(self, position_s: float, planes: Image) -> None:
        self.position_s = position_s
        self.planes = planes.reshape(3 * _HEIGHT, _WIDTH)

    @property
    def luma(self) -> Image:
        return self.planes[:_HEIGHT]

    @cached_property
    def block_histograms(self) -> Image:
        y, cb, cr = self.planes.reshape(3, _HEIGHT, _WIDTH)
        rgb = cv2.cvtColor(cv2.merge([y, cr, cb]), cv2.COLOR_YCrCb2RGB)
        counts = cv2.calcHist([_BLOCKS, rgb], [0, 1, 2, 3], None, [5, 4, 4, 4], [0, 5] + [0, 256] * 3)
        return np.asarray(counts * _PIXEL_WEIGHTS).ravel()

    @cached_property
    def brightness(self) -> float:
        return cv2.mean(self.luma)[0]

    @cached_property
    def contrast(self) -> float:
        return float(cv2.meanStdDev(self.luma)[1].item())

    @cached_property
    def pattern(self) -> Image:
        """Half-size luma with brightness and contrast taken out."""
        small = cv2.resize(self.luma, (_WIDTH // 2, _HEIGHT // 2), interpolation=cv2.INTER_AREA)
        centred = small.astype(np.float32) - self.brightness
        return np.asarray(centred / max(self.contrast, _LEAST_CONTRAST))


def pixel_change(a: Thumb, b: Thumb) -> float:
    """Returns the mean absolute difference in levels, summed over the three planes."""
    return cv2.norm(a.planes, b.planes, cv2.NORM_L1) / (_WIDTH * _HEIGHT)


def colour_change(a: Thumb, b: Thumb) -> float:
    """Returns the change in five weighted blocks of 64 colours, from 0 to 1 (the paper's equation 1)."""
    return cv2.norm(a.block_histograms, b.block_histograms, cv2.NORM_L1)


def pattern_change(a: Thumb, b: Thumb) -> float:
    """Returns what neither motion nor light explains, in standard deviations of the picture.

    Each of 4 x 3 blocks is compared with its best match nearby.
    """
    padded = cv2.copyMakeBorder(a.pattern, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE)
    errors = np.abs(sliding_window_view(padded, b.pattern.shape) - b.pattern).reshape(-1, _WIDTH // 2)
    by_block = cv2.resize(errors, None, fx=1 / 8, fy=1 / 6, interpolation=cv2.INTER_AREA)
    return float(by_block.reshape(-1, 12).min(axis=0).mean())
