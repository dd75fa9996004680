"""Measures what a sketch is compared with: a shot's movement, object shape, background shape and texture.

It follows "Utilization of Textural Features in Video Retrieval System by Hand-writing Sketch". Places are
shares of the picture's width and height. A sketch is measured with these same functions.
"""

from itertools import pairwise

import cv2
import numpy as np

from filterd.core.picture import Image, resize
from filterd.features.genre.edges import gradients
from filterd.features.search.moving import MovingObject, find_moving_object

PATH_POINTS, RAYS, MOST_PATCHES = 8, 24, 11
EDGE_MAP_SIZE = (96, 54)
_CELLS, _DIRECTIONS = (8, 6), 4
_BACKGROUND_FRAMES = 5
_BLACK = 20
_STRONG_EDGE = 12.0  # levels a pixel
_SHORTEST_LEG = 0.04
_PATCH_TONE, _SMALLEST_PATCH = 0.6, 0.015  # of the object's light parts, and of its area

# A byte for each value from 0 to 1. With no moving object, all but `background` are 0.
OUTLINE = np.dtype(
    [
        ("seen_path", "u1", (PATH_POINTS, 2)),
        ("scene_path", "u1", (PATH_POINTS, 2)),
        ("longest_leg", "u1", (PATH_POINTS, 2)),
        ("contour", "u1", RAYS),
        ("size", "u1"),
        ("tone", "u1"),
        ("patches", "u1", MOST_PATCHES + 1),
        ("background", "u1", _CELLS[0] * _CELLS[1] * _DIRECTIONS),
    ]
)


def outline(frames: Image) -> bytes:
    """Returns one `OUTLINE` record for a shot. `frames` are grey, at five a second."""
    frames = _without_borders(frames)
    seen = find_moving_object(frames)
    values = {"background": _background(frames)} | (_object(seen) if seen else {})
    record = np.zeros((), OUTLINE)
    for name, value in values.items():
        record[name] = np.rint(255 * np.clip(value, 0, 1))
    return record.tobytes()


def resampled(points: Image) -> Image:
    """Returns `PATH_POINTS` at equal distances along a path, so that speed does not matter.

    Jitter is left out.
    """
    corners = cv2.approxPolyDP(points.astype(np.float32), _SHORTEST_LEG, closed=False)[:, 0]
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(corners, axis=0), axis=1)])
    places = np.linspace(0, travelled[-1], PATH_POINTS)
    return np.column_stack([np.interp(places, travelled, axis) for axis in corners.T])


def contour(mask: Image) -> Image:
    """Returns how far a region reaches from its centre in each direction. The mean is a third."""
    rows, columns = np.nonzero(mask)
    offsets = columns - columns.mean() + 1j * (rows - rows.mean())
    rays = np.zeros(RAYS)
    np.maximum.at(rays, np.rint(np.angle(offsets) * RAYS / (2 * np.pi)).astype(int) % RAYS, np.abs(offsets))
    return np.asarray((rays + 1) / (3 * np.mean(rays + 1)))


def size(mask: Image) -> float:
    """Returns the side of a square as large as the region's convex hull, in a square picture of side 1."""
    return float(np.sqrt((cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask))) + 1) / mask.size))


def edge_grid(strength: Image, angle: Image) -> Image:
    """Returns an edge histogram: four directions in each of 8 x 6 cells. The highest bin is 1."""
    turns = angle * (_DIRECTIONS / np.pi)
    planes = [
        strength * np.maximum(np.abs((turns - direction) % _DIRECTIONS - _DIRECTIONS / 2) - 1, 0)
        for direction in range(_DIRECTIONS)
    ]
    # The blur lets a line that was drawn half a cell off still match.
    spread = cv2.GaussianBlur(np.dstack(planes), (0, 0), 3)
    grid = cv2.resize(spread, _CELLS, interpolation=cv2.INTER_AREA).ravel()
    return np.asarray(grid / max(grid.max(), 1e-3))


def _without_borders(frames: Image) -> Image:
    left, top, width, height = cv2.boundingRect((frames.max(axis=0) > _BLACK).astype(np.uint8))
    if 3 * width < frames.shape[2] or 3 * height < frames.shape[1]:
        return frames
    # The outermost pixels blend with the border.
    return np.ascontiguousarray(frames[:, top + 1 : top + height - 1, left + 1 : left + width - 1])


def _background(frames: Image) -> Image:
    """Returns the mean edge histogram of a few frames.

    The object's edges are left in: where the camera follows it, they are the steadiest of all.
    """
    grids = []
    for frame in frames[:: -(-len(frames) // _BACKGROUND_FRAMES)]:
        smooth = cv2.GaussianBlur(resize(frame, *EDGE_MAP_SIZE).astype(np.float32), (0, 0), 1)
        slope, angle = gradients(smooth)
        grids.append(edge_grid(np.minimum(slope / _STRONG_EDGE, 1), angle))
    return np.asarray(np.mean(grids, axis=0))


def _object(seen: list[MovingObject]) -> dict[str, Image]:
    picture = seen[0].frame.shape[::-1]
    centres = _steadied(np.array([each.centre for each in seen])) / picture
    in_scene = resampled(centres + np.array([each.panned for each in seen]) / picture)
    # A path longer than the picture is drawn smaller.
    in_scene = (in_scene - in_scene.min(axis=0)) / max(1, np.ptp(in_scene, axis=0).max())
    return {
        "seen_path": resampled(centres),
        "scene_path": in_scene,
        "longest_leg": resampled(_longest_leg(centres)),
        "contour": np.median([contour(each.mask) for each in seen], axis=0),
        "size": np.median([size(each.mask) for each in seen]),
        "tone": np.median([_tone(each) for each in seen]),
        "patches": np.isin(np.arange(MOST_PATCHES + 1), [min(_patches(each), MOST_PATCHES) for each in seen]),
    }


def _longest_leg(centres: Image) -> Image:
    """Returns the longest part of a path between turns.

    Of an object that goes to and fro, people draw one crossing.
    """
    moves = np.diff(centres, axis=0)
    turns = 1 + np.flatnonzero(np.sum(moves[1:] * moves[:-1], axis=1) < 0)
    legs = [centres[first : last + 1] for first, last in pairwise([0, *turns, len(moves)])]
    return max(legs, key=lambda leg: float(np.linalg.norm(leg[-1] - leg[0])))


def _steadied(centres: Image) -> Image:
    """Returns a running median of three.

    That takes out the frames in which something else was taken for the object.
    """
    padded = np.pad(centres, ((1, 1), (0, 0)), "edge")
    return np.asarray(np.median([padded[:-2], centres, padded[2:]], axis=0))


def _tone(seen: MovingObject) -> float:
    """Returns the object's mean brightness, against what passes for white in this scene."""
    usual, brightest = np.percentile(seen.frame, [50, 99.5])
    return float(cv2.mean(seen.frame, seen.mask)[0] / np.clip(max(brightest, 2 * usual), 1, 255))


def _patches(seen: MovingObject) -> int:
    """Counts the dark patches on the object."""
    inside = seen.mask > 0
    dark = inside & (seen.frame < _PATCH_TONE * np.percentile(seen.frame[inside], 80))
    areas = cv2.connectedComponentsWithStats(dark.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return int(np.sum(areas >= max(3, _SMALLEST_PATCH * inside.sum())))
