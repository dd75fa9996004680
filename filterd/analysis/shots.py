"""Finds where shots begin: cuts on the exact frame, and fades, dissolves and wipes within their span.

The paper cited here is "Enhanced Video Classification System Using a Block-Based Motion Vector".
"""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from filterd.core.picture import Image
from filterd.features.thumbs import Thumb, colour_change, pattern_change, pixel_change

LOOK_AHEAD_S = 0.3
_HALF_WINDOW_S = 0.21
_MOST_NEIGHBOURS = 12  # on each side
_LEAST_PAST = 4  # frames, however slow the video
_STILL = 8.0  # pixel change under which a frame is never a cut
_REPEAT = 1.5  # and under which it only repeats the last one
_FLAT = 8.0  # contrast under which a frame has no pattern to speak of
_FLASH_S = 0.35

_TICK_S = 0.095
_BLEND_TICKS = (4, 8, 16)
_BLEND_CHANGE = 25.0
_BLEND_DETOUR = 1.35
_BLEND_PATTERN = 0.3


@dataclass(frozen=True, slots=True)
class Boundary:
    """The start of a shot, and the kind of transition that leads to it."""

    position_s: float
    transition: Literal["cut", "gradual"]


class _FrameChange:
    """The difference between one frame and the next."""

    def __init__(self, before: Thumb, after: Thumb) -> None:
        self.before = before
        self.after = after
        self.pixels = pixel_change(before, after)

    @cached_property
    def colour(self) -> float:
        return colour_change(self.before, self.after) if self.pixels > _REPEAT else 0.0

    @property
    def size(self) -> float:
        """The paper's dissimilarity, plus the pixels' own, for shots that share their colours."""
        return self.colour + self.pixels / 100


class ShotFinder:
    """Finds the shot boundaries in a stream's thumbs.

    It decides on each frame once it has seen `LOOK_AHEAD_S` more.
    """

    def __init__(self) -> None:
        self._past: deque[_FrameChange] = deque(maxlen=_MOST_NEIGHBOURS)
        self._ahead: deque[_FrameChange] = deque()
        self._newest: Thumb | None = None
        self._blends = _BlendFinder()

    @property
    def settled_until(self) -> float:
        """The position before which no further boundary will be found."""
        frame = self._ahead[0].after if self._ahead else self._newest
        return frame.position_s if frame else -math.inf

    def step(self, position_s: float, planes: Image) -> list[Boundary]:
        """Takes the next frame's thumb, and returns the boundaries that are now certain."""
        frame = Thumb(position_s, planes)
        if self._newest is not None:
            self._ahead.append(_FrameChange(self._newest, frame))
        self._newest = frame
        return self._decide(position_s - LOOK_AHEAD_S)

    def finish(self) -> list[Boundary]:
        return self._decide(math.inf)

    def _decide(self, until_s: float) -> list[Boundary]:
        found = []
        while self._ahead and (self.settled_until <= until_s or len(self._ahead) > _MOST_NEIGHBOURS):
            step = self._ahead.popleft()
            if step.pixels > _STILL and self._is_cut(step):
                found.append(Boundary(step.after.position_s, "cut"))
                self._blends = _BlendFinder()
            if self._blends.ends_shot(step.after):
                found.append(Boundary(step.after.position_s, "gradual"))
            self._past.append(step)
        return found

    def _is_cut(self, step: _FrameChange) -> bool:
        past, ahead = list(self._past), list(self._ahead)
        # Most steps are motion, and are dismissed here before any histogram is made.
        moving = [other.pixels for other in past + ahead if other.pixels > _REPEAT]
        if len(moving) > _LEAST_PAST and step.pixels < 1.3 * statistics.median(moving):
            return False
        if any(other.pixels > step.pixels for other in past[-1:] + ahead[:1]):
            return False
        half = sum(other.after.position_s <= step.after.position_s + _HALF_WINDOW_S for other in ahead)
        if _stands_alone(step, past[-max(half, _LEAST_PAST) :], ahead[: max(half, 1)]):
            cut = _is_another_picture(step, pattern=0.22, together=0.45)
        else:
            cut = _stands_out(step, past + ahead) and _is_another_picture(step, pattern=0.45, together=0.85)
        return cut and not _is_flash(step, past, ahead)


def _stands_alone(step: _FrameChange, *sides: Sequence[_FrameChange]) -> bool:
    """Applies Dugad's adaptive threshold (the paper's equation 2), with a margin over the runner-up."""
    for side in filter(None, sides):
        sizes = [other.size for other in side]
        mean = statistics.fmean(sizes)
        spread = math.sqrt(statistics.fmean((size - mean) ** 2 for size in sizes))
        if step.size <= max(1.5 * max(sizes), mean + 3 * spread):
            return False
    return True


def _stands_out(step: _FrameChange, others: Sequence[_FrameChange]) -> bool:
    """Returns whether a step is much larger than the usual motion around it.

    This finds a cut with other cuts or a flash in its window, which the adaptive threshold always misses.
    """
    moving = [other.size for other in others if other.pixels > _REPEAT]
    return len(moving) <= 2 or step.size > 2 * statistics.median_low(moving)


def _is_another_picture(step: _FrameChange, pattern: float, together: float) -> bool:
    if max(step.before.contrast, step.after.contrast) < _FLAT and step.pixels > _BLEND_CHANGE:
        return True
    unexplained = pattern_change(step.before, step.after)
    return unexplained > pattern and unexplained + step.colour > together


def _is_flash(step: _FrameChange, past: Sequence[_FrameChange], ahead: Sequence[_FrameChange]) -> bool:
    """Returns whether the picture is much the same just before and just after a brighter one."""
    lit = max(step.before.brightness, step.after.brightness) - 10
    earlier = [other.before for other in (*past, step) if other.before.brightness < lit]
    later = [other.after for other in (step, *ahead) if other.after.brightness < lit]
    return any(
        b.position_s - a.position_s <= _FLASH_S
        and pixel_change(a, b) < step.pixels / 2
        and pattern_change(a, b) < 0.4
        for a in earlier
        for b in later
    )


class _BlendFinder:
    """Finds gradual transitions: fades, dissolves and wipes.

    In these each pixel goes straight from one picture to another. So the changes over the quarters of a span
    add up to little more than the change over all of it. Under motion pixels go back and forth, and they add
    up to much more.
    """

    def __init__(self) -> None:
        self._ticks: deque[Thumb] = deque(maxlen=max(_BLEND_TICKS) + 1)
        self._reported = False

    def ends_shot(self, frame: Thumb) -> bool:
        if self._ticks and frame.position_s < self._ticks[-1].position_s + _TICK_S:
            return False
        self._ticks.append(frame)
        if self._reported:  # wait for that transition to end
            self._reported = len(self._ticks) <= min(_BLEND_TICKS) or self._is_straight(min(_BLEND_TICKS), 10)
            if not self._reported:
                self._forget()
            return False
        for span in _BLEND_TICKS:
            if (
                self._is_straight(span, _BLEND_CHANGE)
                and pattern_change(self._ticks[-span - 1], frame) > _BLEND_PATTERN
            ):
                self._reported = True
                self._forget()
                return True
        return False

    def _forget(self) -> None:
        while len(self._ticks) > 1:
            self._ticks.popleft()

    def _is_straight(self, span: int, least_change: float) -> bool:
        if len(self._ticks) <= span:
            return False
        whole = pixel_change(self._ticks[-span - 1], self._ticks[-1])
        if whole < least_change:
            return False
        marks = [self._ticks[index] for index in range(-span - 1, 0, span // 4)]
        parts = [pixel_change(a, b) for a, b in pairwise(marks)]
        return sum(parts) < _BLEND_DETOUR * whole and max(parts) < 0.8 * whole
