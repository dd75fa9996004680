"""The edge features by which genres are told.

They come from two papers. Equation numbers are those of "Enhanced Video Classification System Using a
Block-Based Motion Vector". The other is "Genre-specific modeling of visual features for efficient content
based video shot classification and retrieval".
"""

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample, grey

_EDGE_THRESHOLD = 11
_ROOT_2 = np.sqrt(2)
# Vertical, horizontal, 45 degrees, 135 degrees and undirected, over a block's four quarters.
_FILTERS = np.array(
    [[1, -1, 1, -1], [1, 1, -1, -1], [_ROOT_2, 0, 0, -_ROOT_2], [0, _ROOT_2, -_ROOT_2, 0], [2, -2, -2, 2]],
    np.float32,
)
_BLOCKS = (10, 7)  # across and down each of the 4 x 4 parts
_INTENSITY_EDGES = (0, 1, 2, 4, 8, 16, 32, 64, np.inf)  # levels a pixel


def edge_histogram(sample: Sample) -> Image:
    """Returns the share of five kinds of edge in each of 4 x 4 parts (equations 6 to 10)."""
    across, down = _BLOCKS
    quarters = cv2.resize(grey(sample), (8 * across, 8 * down), interpolation=cv2.INTER_AREA)
    blocks = quarters.reshape(4, down, 2, 4, across, 2).transpose(0, 3, 1, 4, 2, 5).reshape(-1, 4)
    strengths = np.abs(_FILTERS @ blocks.T)
    bins = np.repeat(5 * np.arange(16), across * down) + strengths.argmax(axis=0)
    return np.bincount(bins[strengths.max(axis=0) > _EDGE_THRESHOLD], minlength=80) / (across * down)


def gradients(image: Image) -> tuple[Image, Image]:
    """Returns each pixel's slope in levels a pixel, and its direction in radians."""
    dx, dy = (cv2.Sobel(image, cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    return cv2.cartToPolar(dx, dy)


def edge_intensity(sample: Sample) -> Image:
    """Returns the share of pixels in eight ranges of slope, each twice as steep as the last."""
    slope, _ = gradients(grey(sample))
    return np.asarray(np.histogram(slope, _INTENSITY_EDGES)[0] / slope.size)


def line_count(sample: Sample) -> int:
    """Counts straight lines, by the Hough transform, at least a third of the picture's mean side long."""
    image = grey(sample)
    length = round(np.sqrt(image.size) / 3)
    lines = cv2.HoughLinesP(cv2.Canny(image, 80, 160), 1, np.pi / 90, length, None, length, 2)
    return 0 if lines is None else len(lines)
