"""Holds the stills of recent blocks, in memory alone."""

import asyncio
import itertools
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from cachetools import TTLCache

from filterd.core.timeline import TimelineSpan
from filterd.review.stills import Still

MAX_BYTES = 64 << 20
SHOWN = 6
_ENTRY_BYTES = 500


class HeldStill(NamedTuple):
    """A still, with the number that it is fetched by, its stream, and the time at which it came."""

    number: int
    stream: str
    at: float
    still: Still


class StillCache:
    """The stills of the last `minutes`, or fewer if they would take more than `MAX_BYTES`."""

    def __init__(self, minutes: float) -> None:
        self._lasting_s = 60 * minutes
        self._held: TTLCache[int, HeldStill] = TTLCache(
            MAX_BYTES,
            self._lasting_s,
            getsizeof=lambda held: _ENTRY_BYTES + len(held.still.sharp) + len(held.still.blurred),
        )
        self._numbers = itertools.count()
        self._sweep: asyncio.TimerHandle | None = None

    def add(self, stream: str, stills: Iterable[Still]) -> None:
        for still in stills:
            number = next(self._numbers)
            self._held[number] = HeldStill(number, stream, time.time(), still)
        if not self._sweep:
            self._expire()

    def of(self, block: TimelineSpan) -> list[HeldStill]:
        """Returns up to `SHOWN` stills in their order: spread over a block, and with its strongest."""
        own = self.all_of(block)
        if len(own) > SHOWN:
            strongest = max(own, key=lambda each: each.still.score or 0)
            own.remove(strongest)
            own = [strongest, *(own[round(place)] for place in np.linspace(0, len(own) - 1, SHOWN - 1))]
        return sorted(own, key=lambda each: each.still.position_s)

    def all_of(self, block: TimelineSpan) -> list[HeldStill]:
        return [each for each in self._of_stream(block.stream) if block.holds(each.at, each.still.position_s)]

    def forget(self, stream: str) -> None:
        for each in self._of_stream(stream):
            self._held.pop(each.number, None)

    def _of_stream(self, stream: str) -> list[HeldStill]:
        held = map(self._held.get, list(self._held))
        return [each for each in held if each and each.stream == stream]

    def _expire(self) -> None:
        """Frees what is too old. The cache would hide that, but keep it until it is next written."""
        self._held.expire()
        later = asyncio.get_running_loop().call_later
        self._sweep = later(min(self._lasting_s, 10), self._expire) if self._held else None
