"""A sketch to search by, with four kinds of stroke.

They are those of "Utilization of Textural Features in Video Retrieval System by Hand-writing Sketch".
"""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, ValidationError, model_validator

from filterd.core.errors import FilterdError
from filterd.core.picture import Image, fit
from filterd.core.settings import Section, first_problem
from filterd.features.search.moving import filled

MAX_FILE_BYTES = 1 << 20
_SIDE = 400
_PEN = 2  # OpenCV draws it 3 pixels wide
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
_ENCLOSES = 0.25  # strokes that enclose less of their convex hull are taken for an open outline

Share = Annotated[float, Field(ge=0, le=1)]
Stroke = Annotated[list[tuple[Share, Share]], Field(min_length=1, max_length=2000)]
Strokes = Annotated[tuple[Stroke, ...], Field(max_length=300)]


class Sketch(Section):
    """A drawing of a shot: its object, movement, background and texture.

    Points are (x, y) from the top left, as shares of a canvas that stands for the whole picture. `match_tone`
    is on by default if there is texture. Without texture, it asks for a white object.
    """

    object: Strokes = ()
    movement: Strokes = ()
    background: Strokes = ()
    texture: Strokes = ()
    aspect: float = Field(16 / 9, ge=0.25, le=4)
    match_tone: bool | None = None
    count_patches: bool = False

    @model_validator(mode="after")
    def _shows_something(self) -> Self:
        if (self.texture or self.match_tone or self.count_patches) and not self.object:
            raise ValueError("texture needs an object to lie on")
        if not (self.object or self.movement or self.background):
            raise ValueError("the sketch has no strokes")
        return self

    @cached_property
    def silhouette(self) -> Image:
        """What the object's strokes enclose, with small gaps closed."""
        lines = drawn(self.object, fit(self.aspect, _SIDE), _PEN)
        region = cv2.erode(filled(cv2.dilate(lines, _GAP)), _GAP)
        hull = cv2.fillConvexPoly(np.zeros_like(lines), cv2.convexHull(cv2.findNonZero(lines)), [1])
        return region if region.sum() >= _ENCLOSES * hull.sum() else hull

    @cached_property
    def tone(self) -> float | None:
        """The brightness that the fill stands for: 1 with none, and 0 once half the object is covered."""
        if not (self.texture if self.match_tone is None else self.match_tone):
            return None
        density = cv2.mean(drawn(self.texture, fit(self.aspect, _SIDE), _PEN), self.silhouette)[0]
        return max(0.0, 1 - 2 * density)


def drawn(strokes: Strokes, size: tuple[int, int], pen: int) -> Image:
    """Draws strokes into a mask that is 1 where there is ink."""
    # The first point comes twice, so that a dot is a line too.
    lines = [
        np.rint(np.array([stroke[0], *stroke]) * np.subtract(size, 1)).astype(np.int32) for stroke in strokes
    ]
    return cv2.polylines(np.zeros(size[::-1], np.uint8), lines, False, [1], pen)


def read_sketch(path: Path) -> Sketch:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise FilterdError(f"{path}: a sketch has at most {MAX_FILE_BYTES} bytes")
        return Sketch.model_validate(json.loads(data))
    except OSError as error:
        raise FilterdError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        raise FilterdError(f"{path}: {first_problem(error)}") from None
    except (ValueError, RecursionError) as error:
        place = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise FilterdError(f"{path} is not JSON{place}; the dashboard's canvas saves sketches") from None
