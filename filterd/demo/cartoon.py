"""The demo's own footage: a ball bounces over hills, a drawn face appears, and the ball returns."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from filterd.core.picture import ArrayPicture, Image

FACE_S = (5.0, 8.0)
_LENGTH_S = 13
_RATE = 30
_WIDTH, _HEIGHT = 640, 360
Colour = tuple[int, int, int]


def cartoon() -> Iterator[ArrayPicture]:
    for index in range(_LENGTH_S * _RATE):
        time_s = index / _RATE
        yield ArrayPicture(time_s, face() if FACE_S[0] <= time_s < FACE_S[1] else _meadow(time_s))


def _oval(image: Image, x: float, y: float, width: int, height: int, colour: Colour, line: int = -1) -> None:
    cv2.ellipse(image, (round(x), round(y)), (width, height), 0, 0, 360, colour, line, cv2.LINE_AA)


def _meadow(time_s: float) -> Image:
    image = np.full((_HEIGHT, _WIDTH, 3), (90, 190, 255), np.uint8)
    bounce = 250 - 130 * abs(np.sin(2 * time_s))
    for *place, colour in (
        (80 + 8 * time_s, 70, 70, 22, (255, 255, 255)),
        (380 + 5 * time_s, 50, 55, 18, (255, 255, 255)),
        (150, 340, 300, 130, (60, 180, 70)),
        (520, 370, 320, 130, (110, 210, 60)),
        (60 + 40 * time_s, bounce, 24, 24, (120, 40, 220)),
    ):
        x, y, width, height = place
        _oval(image, x, y, int(width), int(height), colour)
        _oval(image, x, y, int(width), int(height), (20, 20, 40), 2)
    return image


@cache
def face() -> Image:
    """Draws the face. It is shaded softly, as the detector knows photographs."""
    image: Image = np.full((_HEIGHT, _WIDTH, 3), (120, 135, 150), np.uint8)
    x, hair, shade, skin = _WIDTH // 2, (50, 32, 24), (185, 135, 110), (228, 180, 152)
    _oval(image, x, 175, 98, 140, hair)
    _oval(image, x, 375, 165, 85, (40, 60, 110))
    _oval(image, x, 270, 36, 50, shade)
    _oval(image, x, 170, 70, 95, shade)
    _oval(image, x, 165, 60, 88, skin)
    _oval(image, x - 14, 80, 66, 26, hair)
    for side in (-1, 1):
        _oval(image, x + 29 * side, 152, 21, 12, shade)
    _oval(image, x + 4, 184, 9, 18, (210, 158, 130))
    image = cv2.GaussianBlur(image, (0, 0), 4)
    for side in (-1, 1):
        _oval(image, x + 30 * side, 136, 19, 3, hair)
        _oval(image, x + 29 * side, 152, 15, 7, hair)
        _oval(image, x + 29 * side, 154, 13, 5, (235, 230, 225))
        _oval(image, x + 29 * side, 153, 6, 6, hair)
        _oval(image, x + 8 * side, 197, 5, 3, (120, 75, 60))
    _oval(image, x, 223, 25, 10, (175, 80, 85))
    _oval(image, x, 221, 19, 3, (240, 230, 225))
    return cv2.GaussianBlur(image, (0, 0), 1.2)
