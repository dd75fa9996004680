"""The motion feature by which genres are told.

It is the motion vector of "Enhanced Video Classification System Using a Block-Based Motion Vector".
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample, grey

_CHANGED = 20  # levels, over two steps


def pixel_change_ratios(samples: Sequence[Sample]) -> Image:
    """Returns how often pixels change in each of 4 x 4 parts (equation 13).

    The change is measured between a sample's two neighbours.
    """
    steps = [cv2.absdiff(grey(a), grey(b)) for a, b in pairwise(samples)]
    counts = np.zeros(grey(samples[0]).shape, np.uint8)
    for before, after in pairwise(steps):
        counts += cv2.add(before, after) > _CHANGED
    ratios = counts.astype(np.float32) / max(1, len(steps) - 1)
    return cv2.resize(ratios, (4, 4), interpolation=cv2.INTER_AREA).ravel()
