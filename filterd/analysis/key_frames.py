"""Finds the key frames that start episodes.

It follows section 2.1.1 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

import math
from collections import Counter

import cv2

from filterd.core.picture import Image
from filterd.features.sample import Sample, grey, rgb_histogram

_CHANGED_CORRELATION = 0.9
_CHANGED_BITS = 1.5
_REACH_PX = 10  # the paper's R
_BLOCK_PX = 12
_FLAT_LEVELS = 2.0
_MATCH_EVERY_S = 0.5  # bounds what a strobe costs


class KeyFrameFinder:
    """Finds samples at which the colours change more than motion explains.

    A local minimum shows only afterwards, so each answer is about the sample before.
    """

    def __init__(self) -> None:
        self._samples: list[Sample] = []
        self._correlations = (1.0, 1.0)
        self._matched_s = -math.inf

    def previous_is_key(self, sample: Sample) -> bool:
        earlier, self._samples = self._samples, [*self._samples[-1:], sample]
        if not earlier:
            return False
        before, at = self._correlations
        after = cv2.compareHist(rgb_histogram(earlier[-1]), rgb_histogram(sample), cv2.HISTCMP_CORREL)
        self._correlations = at, after
        is_dip = at < min(before, _CHANGED_CORRELATION) and at <= after
        if not is_dip or sample.position_s < self._matched_s + _MATCH_EVERY_S:
            return False
        self._matched_s = sample.position_s
        return motion_entropy(grey(earlier[0]), grey(earlier[1])) > _CHANGED_BITS


def motion_entropy(before: Image, after: Image) -> float:
    """Returns the entropy in bits of the blocks' motion vectors (equation 1).

    A pan or a change of light gives 0.
    """
    side = _BLOCK_PX + 2 * _REACH_PX
    inner = slice(_REACH_PX, -_REACH_PX)
    vectors: Counter[tuple[int, ...]] = Counter()
    for top in range(0, before.shape[0] - side + 1, 2 * _BLOCK_PX):
        for left in range(0, before.shape[1] - side + 1, 2 * _BLOCK_PX):
            area = slice(top, top + side), slice(left, left + side)
            block = after[area][inner, inner]
            if cv2.meanStdDev(block)[1].item() > _FLAT_LEVELS:  # a flat block matches anywhere
                match = cv2.matchTemplate(before[area], block, cv2.TM_CCOEFF_NORMED)
                vectors[tuple(cv2.minMaxLoc(match)[3])] += 1
    total = vectors.total()
    return sum(count / total * math.log2(total / count) for count in vectors.values())
