"""The shape and gait of what moves before a still camera.

They follow "Genre-specific modeling of visual features for efficient content based video shot classification
and retrieval".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.genre.edges import gradients
from filterd.features.sample import Sample, grey

_BACKGROUND_SAMPLES = 7
_FOREGROUND = 20  # levels from the background
_MOVING_CAMERA = 0.25  # share of the picture that differs from the background
_SMALLEST_BLOB = 0.003
_FEWEST_BLOBS = 5
_SHAPE_SIDE = 32
_CELLS, _DIRECTIONS = 4, 9
_CLOSING = np.ones((5, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class Blob:
    """The largest moving region of a sample. `mask` covers its box, and the centroids are in pixels."""

    position_s: float
    mask: Image
    centroid: tuple[float, float]
    centroid_in_mask: tuple[float, float]


def foreground(samples: Sequence[Sample]) -> list[Blob]:
    """Finds blobs against the median picture. There are none if the camera moves, or too little else does."""
    spread = [grey(sample) for sample in samples[:: max(1, len(samples) // _BACKGROUND_SAMPLES)]]
    background = np.sort(spread, axis=0)[len(spread) // 2]

    def differs(image: Image) -> Image:
        return cv2.threshold(cv2.absdiff(image, background), _FOREGROUND, 1, cv2.THRESH_BINARY)[1]

    if max(differs(image).mean() for image in spread) > _MOVING_CAMERA:
        return []
    blobs = []
    for sample in samples:
        mask = cv2.morphologyEx(differs(grey(sample)), cv2.MORPH_CLOSE, _CLOSING)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outline = max(contours, key=cv2.contourArea, default=None)
        if outline is not None and cv2.contourArea(outline) >= _SMALLEST_BLOB * mask.size:
            left, top, width, height = cv2.boundingRect(outline)
            box = mask[top : top + height, left : left + width]
            moments = cv2.moments(box)
            x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
            blobs.append(Blob(sample.position_s, box, (left + x, top + y), (x, y)))
    return blobs if len(blobs) >= _FEWEST_BLOBS else []


def representative_shape(blobs: Sequence[Blob]) -> Image:
    """Returns the blobs laid over each other at their centroids, brought to one size, and smoothed."""
    total = np.zeros((_SHAPE_SIDE, _SHAPE_SIDE), np.float32)
    middle = (_SHAPE_SIDE - 1) / 2
    for blob in blobs:
        scale = 0.75 * _SHAPE_SIDE / max(blob.mask.shape)
        x, y = blob.centroid_in_mask
        move = np.array([[scale, 0, middle - scale * x], [0, scale, middle - scale * y]])
        total += cv2.warpAffine(blob.mask, move, total.shape)
    return cv2.GaussianBlur(total / len(blobs), (0, 0), 1.0)


def oriented_gradients(shape: Image) -> Image:
    """Returns HOG: the slopes in 9 directions in each of 4 x 4 cells, normalised as one block."""
    slope, angle = gradients(shape)
    rows, columns = np.indices(shape.shape) * _CELLS // _SHAPE_SIDE
    direction = np.rint(angle * _DIRECTIONS / np.pi).astype(int) % _DIRECTIONS
    bins = (rows * _CELLS + columns) * _DIRECTIONS + direction
    histogram = np.bincount(bins.ravel(), slope.ravel(), _CELLS * _CELLS * _DIRECTIONS)
    return np.asarray(histogram / (np.linalg.norm(histogram) + 1e-6))


def gait(blobs: Sequence[Blob]) -> Image:
    """Returns the centroid's speed and its vertical drift, both in body heights a second."""
    lag = min(4, len(blobs) - 1)  # about one step, which evens out the body's bobbing and repeated frames
    track = np.array([(*blob.centroid, blob.position_s) for blob in blobs])
    moves = track[lag:] - track[:-lag]
    velocities = moves[:, :2] / moves[:, 2:] / np.median([len(blob.mask) for blob in blobs])
    return np.array([np.median(np.hypot(*velocities.T)), abs(np.median(velocities[:, 1]))])
