"""The distance between a sketch and a shot's outline.

It follows equations 3 and 4 of "Utilization of Textural Features in Video Retrieval System by Hand-writing
Sketch". Each of the first four distances runs from 0 to 1.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.genre.edges import gradients
from filterd.features.search import outline
from filterd.search.sketch import Sketch, Strokes, drawn

MOVEMENT, OBJECT, BACKGROUND, TEXTURE, PATTERN = 1.0, 0.5, 0.5, 0.5, 10.0
_UNKNOWN = 0.6  # any distance to an object that was not found
_FAR = 0.5  # of the picture
_SLIGHT_MOVE = 0.03
_UNLIKE_CONTOUR = 0.12
_UNLIKE_SIZE = 3.0  # a factor
_CLOSE_CORRELATION = 0.8  # a few strokes come no nearer to a real picture
_BYTE = np.float32(1 / 255)


class SketchDistance:
    """Compares one sketch with rows of outlines. A kind of stroke that the sketch lacks adds nothing."""

    def __init__(self, sketch: Sketch) -> None:
        self._terms: list[tuple[float, Callable[[Image], Image]]] = []
        if sketch.movement:
            path = outline.resampled(np.vstack(sketch.movement)).astype(np.float32).view(np.complex64)
            self._terms.append((MOVEMENT, partial(_movement, path)))
        if sketch.object:
            mask = sketch.silhouette
            place = np.argwhere(mask).mean(axis=0)[::-1] / mask.shape[::-1]
            self._terms.append((OBJECT, partial(_object, outline.contour(mask), outline.size(mask), place)))
        if lines := sketch.background + sketch.object:
            self._terms.append((BACKGROUND, partial(_background, _edges(lines))))
        if sketch.tone is not None:
            self._terms.append((TEXTURE, partial(_texture, sketch.tone)))
        if sketch.count_patches:
            self._terms.append((PATTERN, partial(_pattern, len(sketch.texture))))

    def __call__(self, rows: Image) -> Image:
        shots = rows.view(outline.OUTLINE)[:, 0]
        return np.asarray(sum(weight * term(shots) for weight, term in self._terms))


def _movement(path: Image, shots: Image) -> Image:
    """Returns the distance in movement.

    It compares the course, across the screen or through the scene, whichever fits; and where on screen it
    lay.
    """
    seen = _points(shots["seen_path"])
    courses = seen, _points(shots["scene_path"]), _points(shots["longest_leg"])
    course = np.min([_course(path, other) for other in courses], axis=0)
    place = np.minimum(np.abs(seen.mean(axis=0) - path.mean()), 1)
    return _if_found(shots, (course + place) / 2)


def _points(paths: Image) -> Image:
    """Returns paths as complex numbers, with a column for each path."""
    return np.ascontiguousarray((paths * _BYTE).view(np.complex64)[..., 0].T)


def _course(path: Image, others: Image) -> Image:
    path, others = path - path.mean(), others - others.mean(axis=0)
    reach = np.abs(path).mean() + np.abs(others).mean(axis=0) + _SLIGHT_MOVE
    return np.asarray(np.abs(others - path).mean(axis=0) / reach)


def _object(contour: Image, size: float, place: Image, shots: Image) -> Image:
    """Returns the distance in object shape.

    Half is for the contour, and the rest for its size and for how near it came to where it is drawn.
    """
    shape = np.abs(shots["contour"] * _BYTE - contour.astype(np.float32)).mean(axis=1) / _UNLIKE_CONTOUR
    scale = np.abs(np.log(np.maximum(shots["size"], 1) * _BYTE / size)) / np.log(_UNLIKE_SIZE)
    off = np.abs(_points(shots["seen_path"]) - complex(*place)).min(axis=0) / _FAR
    return _if_found(shots, np.minimum(shape, 1) / 2 + (np.minimum(scale, 1) + np.minimum(off, 1)) / 4)


def _edges(strokes: Strokes) -> Image:
    """Returns the strokes' edge histogram, less its mean and of length 1."""
    ink = cv2.GaussianBlur(drawn(strokes, outline.EDGE_MAP_SIZE, 1).astype(np.float32), (0, 0), 1)
    grid = outline.edge_grid(*gradients(ink))
    grid -= grid.mean()
    return np.asarray(grid / max(float(np.linalg.norm(grid)), 1e-6), np.float32)


def _background(edges: Image, shots: Image) -> Image:
    """Returns one less the correlation of the two edge histograms."""
    grids = shots["background"].astype(np.float32)
    spread = np.einsum("ij,ij->i", grids, grids) - np.einsum("ij->i", grids) ** 2 / len(edges)
    correlation = np.einsum("ij,j->i", grids, edges) / np.sqrt(np.maximum(spread, 1))
    return np.asarray(np.clip(1 - correlation / _CLOSE_CORRELATION, 0, 1))


def _texture(tone: float, shots: Image) -> Image:
    """Returns the difference in tone (equation 1)."""
    return _if_found(shots, np.abs(shots["tone"] * _BYTE - tone))


def _pattern(strokes: int, shots: Image) -> Image:
    """Returns the least difference from the number of dark patches in any frame (equation 2)."""
    differences = np.abs(np.arange(outline.MOST_PATCHES + 1) - min(strokes, outline.MOST_PATCHES))
    return np.asarray(np.where(shots["patches"], differences, outline.MOST_PATCHES).min(axis=1))


def _if_found(shots: Image, distances: Image) -> Image:
    return np.where(shots["size"] > 0, distances, _UNKNOWN)
