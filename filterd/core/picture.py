"""The engine's view of one video frame."""

from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
"""Eight-bit pixels, rows first."""

Memo = dict[object, Any]
"""What networks have computed of one picture, so that none of them runs on it twice."""

THUMB_SIZE = (64, 36)
_VIDEO_BLACK = np.array([16.5, 18, 18], np.float32).reshape(3, 1, 1)


class Picture(Protocol):
    """A frame as a viewer sees it. Pixels are produced on demand, since most frames need only a thumb."""

    @property
    def position_s(self) -> float:
        """Its position in the stream, which is strictly later than the previous picture's."""

    @property
    def duration_s(self) -> float:
        """How long it is expected to be shown."""

    @property
    def aspect(self) -> float:
        """The displayed width over the displayed height."""

    @property
    def height(self) -> int:
        """The number of its rows, as it is displayed."""

    def thumb(self) -> Image:
        """Returns Y, Cb and Cr planes, shape (3, 36, 64), whatever the aspect.

        This is cheap enough for every frame.
        """

    def rgb(self, width: int, height: int) -> Image:
        """Returns upright sRGB, shape (height, width, 3)."""

    def part(self, box: Box, width: int, height: int) -> Image:
        """Returns what lies inside `box`, as `rgb` returns the whole."""


@dataclass(frozen=True, slots=True)
class ArrayPicture:
    """A picture made from an RGB array with square pixels."""

    position_s: float
    pixels: Image
    duration_s: float = 1 / 30

    @property
    def aspect(self) -> float:
        return float(self.pixels.shape[1] / self.pixels.shape[0])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    def thumb(self) -> Image:
        return thumb_of(self.rgb(*THUMB_SIZE))

    def rgb(self, width: int, height: int) -> Image:
        return resize(self.pixels, width, height)

    def part(self, box: Box, width: int, height: int) -> Image:
        return resize(box.crop(self.pixels), width, height)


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

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlaps(self, other: Box) -> bool:
        across = max(self.left, other.left) < min(self.right, other.right)
        return across and max(self.top, other.top) < min(self.bottom, other.bottom)

    def place(self, inner: Box) -> Box:
        """Returns where a box that is given in fractions of this one lies in the whole picture."""
        left, right = (self.left + side * self.width for side in (inner.left, inner.right))
        top, bottom = (self.top + side * self.height for side in (inner.top, inner.bottom))
        return Box(left, top, right, bottom)

    def resized(self, width: float, height: float) -> Box:
        """Returns a box of this size around the same centre, moved and cut to stay within the picture."""
        width, height = min(width, 1.0), min(height, 1.0)
        left = min(max((self.left + self.right - width) / 2, 0.0), 1 - width)
        top = min(max((self.top + self.bottom - height) / 2, 0.0), 1 - height)
        return Box(left, top, left + width, top + height)

    def crop(self, image: Image) -> Image:
        height, width = image.shape[:2]
        left, top = min(int(self.left * width), width - 1), min(int(self.top * height), height - 1)
        return image[
            top : max(top + 1, round(self.bottom * height)), left : max(left + 1, round(self.right * width))
        ]


def thumb_of(rgb: Image) -> Image:
    """Returns the planes of a thumb-sized RGB image, in video range as decoders give them."""
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1)[[0, 2, 1]]
    return (planes * np.float32(220 / 255) + _VIDEO_BLACK).astype(np.uint8)


def resize(image: Image, width: int, height: int) -> Image:
    shrinks = width < image.shape[1]
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def fit(aspect: float, longer_side: int) -> tuple[int, int]:
    """Returns the width and height of a picture with this aspect and this longer side."""
    shorter = max(8, round(longer_side * min(aspect, 1 / aspect)))
    return (longer_side, shorter) if aspect >= 1 else (shorter, longer_side)
