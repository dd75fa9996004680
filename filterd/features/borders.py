"""Finds and crops black borders: letterbox, pillarbox, or both."""

import numpy as np

from filterd.core.picture import Box, Image, Picture, fit

VIEW_SIDE = 320
_BLACK = 20  # video-range luma, where black is 16; any brighter and dim scenes would be cropped
_MAX_ZOOM = 3


def content_box(thumb: Image) -> Box:
    """Returns the smallest box that holds all that is not black, and no less than a third of each side."""
    lit = thumb[0] > _BLACK
    if not lit.any():
        return Box()
    left, right = _lit_range(lit.any(axis=0))
    top, bottom = _lit_range(lit.any(axis=1))
    return Box(left, top, right, bottom)


def _lit_range(lit: Image) -> tuple[float, float]:
    where = np.flatnonzero(lit)
    start, end = float(where[0] / lit.size), float((where[-1] + 1) / lit.size)
    length = max(end - start, 1 / _MAX_ZOOM)
    start = min(start, 1 - length)
    return start, start + length


def view_of(picture: Picture, box: Box) -> Image:
    """Returns the part of a picture inside `box`, with a longer side of about `VIEW_SIDE` pixels."""
    width, height = fit(picture.aspect * box.width / box.height, VIEW_SIDE)
    whole = picture.rgb(round(width / box.width), round(height / box.height))
    return np.ascontiguousarray(box.crop(whole)[:VIEW_SIDE, :VIEW_SIDE])
