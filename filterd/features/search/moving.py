"""Finds the moving object of a shot: what moves otherwise than the camera.

It follows "Utilization of Textural Features in Video Retrieval System by Hand-writing Sketch".
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import cv2
import numpy as np

from filterd.core.picture import Image

_MOST_SIGHTINGS = 12
_GRID_PX = 12
_FLOW_PRECISION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05)  # steps, and pixels
_FEWEST_POINTS = 8
_SCENE_SPREAD = 0.2  # points that move with the camera cover at least this much of the picture
_STILL_PX = 0.25  # a frame
_STILL_STEPS, _MOVING_STEPS = (2, 5, 9, 14), (1, 2, 3, 4)
_LEAST_CONTRAST = 14
_SMALLEST, _LARGEST = 0.002, 0.6
_NEAR = np.ones((3, 3), np.uint8)
_JOIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(frozen=True, slots=True)
class MovingObject:
    """A shot's moving object as one frame shows it.

    `panned` is how far the camera has turned so far. It and `centre` are in pixels.
    """

    frame: Image
    mask: Image
    centre: Image
    panned: Image


def find_moving_object(frames: Image) -> list[MovingObject]:
    """Returns the moving object in some of a shot's frames: in none, or in at least two.

    `frames` are grey, at five a second.
    """
    height, width = frames.shape[1:]
    steps = [_camera_step(*pair) for pair in pairwise(frames)]
    poses = list(accumulate(steps, lambda pose, step: step @ pose, initial=np.eye(3)))
    middle = np.array([width / 2, height / 2, 1])
    drifts = [np.zeros(2), *((middle - step @ middle)[:2] for step in steps)]
    panned = np.cumsum(drifts, axis=0)
    still = np.mean(np.linalg.norm(drifts, axis=1)) < _STILL_PX
    chosen = np.unique(np.linspace(0, len(frames) - 1, _MOST_SIGHTINGS).round().astype(int))
    found: list[MovingObject] = []
    expected = middle[:2]
    for index in chosen if steps else ():
        if (mask := _object(_change(frames, poses, index, still), expected)) is not None:
            moments = cv2.moments(mask)
            centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
            found.append(MovingObject(frames[index], mask, centre, panned[index]))
            expected = (centre + expected) / 2
    return found if len(found) > 1 else []


def _camera_step(before: Image, after: Image) -> Image:
    """Returns the pan, tilt and zoom between two frames as a 3x3 matrix, from the optical flow of a grid."""
    height, width = before.shape
    grid = np.mgrid[_GRID_PX // 2 : width : _GRID_PX, _GRID_PX // 2 : height : _GRID_PX]
    points = grid.reshape(2, -1).T.astype(np.float32)
    moved, tracked, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(11, 11), criteria=_FLOW_PRECISION
    )
    points, moved = points[tracked.ravel() > 0], moved[tracked.ravel() > 0]
    if len(points) >= _FEWEST_POINTS:
        step, agree = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=0.7, maxIters=100)
        spread = np.ptp(points[agree.ravel() > 0], axis=0).prod() if agree.sum() >= _FEWEST_POINTS else 0
        if spread >= _SCENE_SPREAD * before.size and 0.5 < np.linalg.det(step[:, :2]) < 2:
            return np.vstack([step, [0, 0, 1]])
    return np.eye(3)


def _change(frames: Image, poses: list[Image], index: int, still: bool) -> Image:
    """Returns how far each pixel is from the background.

    The background is the median of nearby frames, with the camera held still.
    """
    frame = frames[index]
    others = [index + sign * step for step in (_STILL_STEPS if still else _MOVING_STEPS) for sign in (-1, 1)]
    aligned = [
        cv2.warpAffine(
            frames[other],
            (poses[index] @ np.linalg.inv(poses[other]))[:2],
            frame.shape[::-1],
            frame.copy(),
            borderMode=cv2.BORDER_TRANSPARENT,
        )
        for other in {other % len(frames) if still else other for other in others}
        if 0 <= other < len(frames)
    ]
    background = _median(aligned)
    # The frames are never aligned to the pixel.
    brighter = cv2.subtract(frame, cv2.dilate(background, _NEAR))
    return cv2.max(brighter, cv2.subtract(cv2.erode(background, _NEAR), frame))


def _median(images: list[Image]) -> Image:
    """Returns each pixel's median.

    It bubbles the upper half to the top, which for so few is several times faster than NumPy's sort.
    """
    for unsorted in range(len(images), len(images) // 2, -1):
        for index in range(unsorted - 1):
            pair = images[index : index + 2]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images[len(images) // 2]


def _object(change: Image, expected: Image) -> Image | None:
    """Returns the region that has changed the most, for its distance from where the object is expected."""
    threshold = max(_LEAST_CONTRAST, 0.25 * float(cv2.blur(change, (5, 5)).max()))
    changed = cv2.morphologyEx((change > threshold).astype(np.uint8), cv2.MORPH_CLOSE, _JOIN)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(changed)
    share = stats[:, cv2.CC_STAT_AREA] / change.size
    off = np.linalg.norm((centres - expected) / change.shape[::-1], axis=1)
    weights = np.bincount(np.asarray(labels, np.int32).ravel(), change.ravel(), count) / (
        1 + (off / 0.25) ** 2
    )
    usable = 1 + np.flatnonzero((share[1:] >= _SMALLEST) & (share[1:] <= _LARGEST))
    return filled(labels == usable[weights[usable].argmax()]) if len(usable) else None


def filled(region: Image) -> Image:
    """Returns a region without its holes, as a mask of 0 and 1."""
    mask = region.astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(mask, contours, -1, [1], cv2.FILLED)
