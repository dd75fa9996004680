"""Where programmes were blocked, for silencing sound that has segments of its own."""

import asyncio
from collections.abc import Awaitable, Hashable, Iterable

from cachetools import TTLCache

from filterd.proxy.jobs import JobResult

_PROGRAMMES = 4096
_KEPT_BLOCKS = 256
_KEPT_S = 600.0


class BlockedTimes:
    """The times at which each programme's video was blocked.

    A `programme` stands for a policy, and segments that share a clock.
    """

    def __init__(self) -> None:
        self._blocks: TTLCache[Hashable, list[tuple[float, float]]] = TTLCache(_PROGRAMMES, _KEPT_S)
        self._judging: dict[asyncio.Event, Hashable] = {}

    async def note(
        self, programme: Hashable, judging: Awaitable[JobResult], unjudged_blocks: bool
    ) -> JobResult:
        """Awaits the result on one of a programme's segments, and records whether its times are blocked."""
        self._judging[done := asyncio.Event()] = programme
        try:
            result = await judging
            if result.has_video and result.times_s:
                # The same times come again under other rules, or when a broadcast starts afresh.
                known = self._blocks.get(programme, [])
                others = [block for block in known if not is_mostly_under(block, [result.times_s])]
                blocked = result.reason or (result.problem and unjudged_blocks)
                self._blocks[programme] = [*others, result.times_s][-_KEPT_BLOCKS:] if blocked else others
            return result
        finally:
            del self._judging[done]
            done.set()

    async def of(self, programme: Hashable) -> list[tuple[float, float]]:
        """Returns a programme's blocked times.

        It waits for the segments that are being judged, since players ask for sound and video at once.
        """
        for done in [done for done, other in self._judging.items() if other == programme]:
            await done.wait()
        return self._blocks.get(programme, [])


def overlap_s(one: tuple[float, float], other: tuple[float, float]) -> float:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)


def is_mostly_under(times_s: tuple[float, float], others: Iterable[tuple[float, float]]) -> bool:
    return sum(overlap_s(times_s, other) for other in others) > (times_s[1] - times_s[0]) / 2
