"""The last seconds of a stream as thumbs, from which fingerprints are taken once they are needed."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from filterd.core.picture import Image
from filterd.features.fingerprint import FINGERPRINT, Fingerprints, phases_of, projections

KEPT_S = 8.0  # the slowest evidence, and what a pardon keeps from before a block
_MOST_FRAMES = 1000


class RecentFrame:
    """One frame's position, and the luma of its thumb."""

    def __init__(self, position_s: float, luma: Image) -> None:
        self.position_s, self._luma = position_s, luma

    @cached_property
    def projections(self) -> Image:
        return projections(self._luma)


class RecentFrames:
    """The frames of the last `KEPT_S`."""

    def __init__(self) -> None:
        self._frames: deque[RecentFrame] = deque(maxlen=_MOST_FRAMES)

    def add(self, position_s: float, thumb: Image) -> None:
        self._frames.append(RecentFrame(position_s, thumb[0].copy()))
        while self._frames[0].position_s < position_s - KEPT_S:
            self._frames.popleft()

    def between(self, start_s: float, end_s: float) -> list[RecentFrame]:
        """Returns those from `start_s` up to and including `end_s`, the oldest first."""
        return [frame for frame in self._frames if start_s <= frame.position_s <= end_s]


def fingerprints_of(frames: Sequence[RecentFrame]) -> Fingerprints:
    return np.array([(frame.position_s, phases_of(frame.projections)) for frame in frames], FINGERPRINT)
