"""Picks a few frames of each block for an admin to look at. They exist only with `review` on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2

from filterd.analysis.recent_frames import KEPT_S
from filterd.core.picture import Box, Image, Picture, fit, resize
from filterd.inference.detector import Detection

_SIDE_PX = 480
_BLURRED_SIDE_PX = 12
_EVERY_S = 0.5
_NEAR_A_FLAG_S = 1.2
_THINNING = 4  # the gap between stills grows to this fraction of the block's age
_STRONGER = 0.05
_BOX_COLOUR = (255, 40, 60)
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 75)


@dataclass(frozen=True, slots=True)
class Still:
    """A frame of a block as JPEG, `sharp` and `blurred`. What was flagged in it has a box, and a `score`."""

    position_s: float
    score: float | None
    sharp: bytes = field(repr=False)
    blurred: bytes = field(repr=False)


@dataclass(slots=True)
class _Candidate:
    """A frame that may yet turn out to be blocked."""

    position_s: float
    pixels: Image
    hit: Detection | None
    considered: bool = False

    @property
    def score(self) -> float:
        return self.hit.score if self.hit else 0.0


class StillPicker:
    """Holds two frames a second of the last few seconds, with flagged ones in place of others."""

    def __init__(self) -> None:
        self._candidates: dict[int, _Candidate] = {}
        self._picked_s, self._best_score = -math.inf, 0.0

    def see(self, picture: Picture, hit: Detection | None = None) -> None:
        slot = int(picture.position_s / _EVERY_S)
        if (held := self._candidates.get(slot)) is None or (hit and hit.score > held.score + _STRONGER):
            pixels = picture.rgb(*fit(picture.aspect, _SIDE_PX))
            self._candidates[slot] = _Candidate(picture.position_s, pixels, hit)
            self._candidates = {
                n: each for n, each in self._candidates.items() if n > slot - KEPT_S / _EVERY_S
            }

    def take(self, blocks: Sequence[tuple[float, float]]) -> Iterator[Still]:
        """Yields the new stills of these blocked spans."""
        candidates = sorted(self._candidates.values(), key=lambda each: each.position_s)
        for each in candidates:
            at_s = each.position_s
            starts_s = [start_s for start_s, end_s in blocks if start_s <= at_s < end_s]
            if each.considered or not starts_s:
                continue
            each.considered = True
            if not each.hit and any(c.hit and abs(c.position_s - at_s) < _NEAR_A_FLAG_S for c in candidates):
                continue
            due = at_s - self._picked_s >= (at_s - max(starts_s)) / _THINNING
            if self._picked_s < max(starts_s):
                self._best_score = 0.0
            if due or each.score > self._best_score + _STRONGER:
                self._picked_s, self._best_score = at_s, max(self._best_score, each.score)
                yield _still(each)


def _still(candidate: _Candidate) -> Still:
    pixels, hit = candidate.pixels, candidate.hit
    height, width = pixels.shape[:2]
    scale = _BLURRED_SIDE_PX / _SIDE_PX
    small = resize(pixels, math.ceil(scale * width), math.ceil(scale * height))
    blurred = cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC)
    sharp_jpeg, blurred_jpeg = (_jpeg(each, hit.box if hit else None) for each in (pixels, blurred))
    return Still(candidate.position_s, hit.score if hit else None, sharp_jpeg, blurred_jpeg)


def _jpeg(rgb: Image, box: Box | None) -> bytes:
    bgr, (height, width) = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), rgb.shape[:2]
    if box:
        corners = ((box.left, box.top), (box.right, box.bottom))
        first, last = ((round(x * width), round(y * height)) for x, y in corners)
        cv2.rectangle(bgr, first, last, _BOX_COLOUR[::-1], 2)
    return cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes()
