"""Black borders: letterbox, pillarbox, or both."""

from dataclasses import dataclass

import numpy as np

from filterd.picture import Image, Picture, fit

VIEW_SIDE = 320
_BLACK = 20  # video-range luma, where black is 16; any brighter and dim scenes would be cropped
_MAX_ZOOM = 3


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle in fractions of a picture's width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def crop(self, image: Image) -> Image:
        height, width = image.shape[:2]
        left, top = min(int(self.left * width), width - 1), min(int(self.top * height), height - 1)
        return image[
            top : max(top + 1, round(self.bottom * height)), left : max(left + 1, round(self.right * width))
        ]


def content_box(thumb: Image) -> Box:
    """The smallest box that holds all that is not black, and no less than a third of each side."""
    lit = thumb[0] > _BLACK
    if not lit.any():
        return Box()
    left, right = _extent(lit.any(axis=0))
    top, bottom = _extent(lit.any(axis=1))
    return Box(left, top, right, bottom)


def _extent(lit: Image) -> tuple[float, float]:
    where = np.flatnonzero(lit)
    start, end = float(where[0] / lit.size), float((where[-1] + 1) / lit.size)
    length = max(end - start, 1 / _MAX_ZOOM)
    start = min(start, 1 - length)
    return start, start + length


def view_of(picture: Picture, box: Box) -> Image:
    """The part of a picture inside `box`, with a longer side of about `VIEW_SIDE` pixels."""
    width, height = fit(picture.aspect * box.width / box.height, VIEW_SIDE)
    whole = picture.rgb(round(width / box.width), round(height / box.height))
    return np.ascontiguousarray(box.crop(whole)[:VIEW_SIDE, :VIEW_SIDE])
