"""Learns the logo that a channel keeps in a corner of its programmes, and tells when it is gone."""

import math
from collections import deque

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample, grey

_PICTURES = 24  # different ones, in nearly all of which a logo's edges lie in one place
_STEADY = 0.7
_LEAST_GAP_S = 3.5  # between those pictures, so that no advert lasts long enough to teach its own logo
_ANOTHER_PICTURE = 20.0  # mean difference in levels
_EDGE = 4  # levels between neighbouring pixels
_FEWEST_EDGES = 12  # across, and as many down, since a line is no logo
_CORNER = 0.27  # of the width and of the height
_SEEN, _GONE = 0.55, 0.3  # shares of its edges
_FORGOTTEN_S = 420.0  # longer than a break


class ChannelLogo:
    """The edges in one stream's corners that stay while the pictures change."""

    def __init__(self) -> None:
        self._pictures: deque[Image] = deque(maxlen=_PICTURES)
        self._latest: Image | None = None
        self._logo: Image | None = None
        self._seen_s = self._learnt_s = -math.inf

    def is_shown(self, sample: Sample) -> bool | None:
        """Takes a sample every few seconds. Returns None while no logo is known, or if it is hard to say."""
        picture, remembered = grey(sample), sample.position_s < self._seen_s + _FORGOTTEN_S
        reshaped = self._latest is not None and self._latest.shape != picture.shape
        if reshaped and remembered:
            return None
        if reshaped or (self._logo is not None and not remembered):
            self._pictures.clear()
            self._latest = self._logo = None
        edges = _edges(picture)
        if self._logo is None:
            self._learn(picture, edges, sample.position_s)
            return None
        share = (edges * self._logo > 0).sum() / np.count_nonzero(self._logo)
        if share >= _SEEN:
            self._seen_s = sample.position_s
            self._learn(picture, edges, sample.position_s)
        return True if share >= _SEEN else False if share <= _GONE else None

    def _learn(self, picture: Image, edges: Image, position_s: float) -> None:
        latest = self._latest
        if position_s < self._learnt_s + _LEAST_GAP_S:
            return
        if latest is not None and cv2.norm(picture, latest, cv2.NORM_L1) < _ANOTHER_PICTURE * picture.size:
            return
        self._latest, self._learnt_s = picture, position_s
        self._pictures.append(edges)
        if len(self._pictures) == _PICTURES:
            logo = _in_corners(np.mean(self._pictures, axis=0))
            if min(map(np.count_nonzero, logo)) >= _FEWEST_EDGES:
                self._logo, self._seen_s = logo, position_s


def _edges(picture: Image) -> Image:
    """Returns two planes, which say whether the next pixel down, and across, is lighter or darker."""
    levels = picture.astype(np.int16)
    steps = np.stack([np.diff(levels, axis=0)[:, :-1], np.diff(levels, axis=1)[:-1]])
    return np.asarray(np.sign(steps) * (np.abs(steps) >= _EDGE), np.int8)


def _in_corners(mean_edges: Image) -> Image:
    """Returns the steady edges in the corners, without those of black borders, which run the whole way."""
    steady = np.abs(mean_edges) >= _STEADY
    steady[0, steady[0].mean(axis=1) > 0.3] = False
    steady[1, :, steady[1].mean(axis=0) > 0.3] = False
    rows, columns = (round(_CORNER * side) for side in steady.shape[1:])
    steady[:, rows:-rows] = steady[:, :, columns:-columns] = False
    return np.asarray(np.sign(mean_edges) * steady, np.int8)
