"""Fingerprints of frames, by which the same footage is known again after it was scaled or re-encoded.

A frame's brightness is cut into twelve tiles, and each tile is projected on sixteen fixed directions. Only
the remainder of each projection is kept, as in Boufounos's universal quantisation. So a fingerprint tells how
far a picture that is nearly the same lies from it, and looks like noise to any other.

Pardons are stored in this form, so a change here needs a migration.
"""

import hashlib

import cv2
import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image

TILES, DIRECTIONS = 12, 16
FINGERPRINT = np.dtype([("position_s", "<f8"), ("phases", "u1", (TILES, DIRECTIONS))])
Fingerprints = NDArray[np.void]
"""Frames in their order, as an array of `FINGERPRINT`."""

_ROWS, _COLUMNS, _TILE_HEIGHT, _TILE_WIDTH = 3, 4, 6, 8
_CELLS = _TILE_HEIGHT * _TILE_WIDTH
_BLUR = 1.2  # in thumb pixels, against the aliasing that differs from one size to another
_CONTRAST, _LEAST_CONTRAST = 50.0, 12.0
_STEPS_PER_LEVEL = 4
# From a hash, since NumPy does not promise the same random numbers in every release.
_BITS = np.frombuffer(hashlib.shake_256(b"filterd fingerprint").digest(_CELLS * DIRECTIONS), np.uint8)
_PROJECTION = (np.where(_BITS & 1, 1, -1) / np.sqrt(_CELLS)).astype(np.float32).reshape(_CELLS, DIRECTIONS)


def projections(luma: Image) -> Image:
    """Returns the projections of a thumb's luma, in levels of a picture with the usual contrast."""
    size = _COLUMNS * _TILE_WIDTH, _ROWS * _TILE_HEIGHT
    blurred = cv2.GaussianBlur(luma.astype(np.float32), (0, 0), _BLUR)
    cells = np.asarray(cv2.resize(blurred, size, interpolation=cv2.INTER_AREA))
    mean, contrast = (float(each.item()) for each in cv2.meanStdDev(cells))
    cells = (cells - mean) * (_CONTRAST / max(contrast, _LEAST_CONTRAST))
    tiles = cells.reshape(_ROWS, _TILE_HEIGHT, _COLUMNS, _TILE_WIDTH).swapaxes(1, 2)
    return np.asarray(tiles.reshape(TILES, _CELLS) @ _PROJECTION)


def phases_of(projected: Image) -> Image:
    """Returns what a fingerprint keeps of projections."""
    return np.asarray(np.rint(projected * _STEPS_PER_LEVEL).astype(np.int32).astype(np.uint8))


def residuals(phases: Image, others: Image) -> Image:
    """Returns the differences of phases in levels. They are true only for pictures that are much alike."""
    return np.asarray((phases - others).view(np.int8) * np.float32(1 / _STEPS_PER_LEVEL))


def worst_tile(differences: Image) -> Image:
    """Returns the root mean square of the tile that differs most, for each frame."""
    return np.asarray(np.sqrt(np.square(differences).mean(axis=-1).max(axis=-1)))
