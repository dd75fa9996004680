"""Pulls a playlist's channels only while they are watched, and no more than the provider allows."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

from filterd.config import StreamSettings
from filterd.errors import FilterdError
from filterd.iptv.provider import Provider

MAX_IDLE = 100
LINGER_S = 3.0  # players often connect once to probe, and again to play
_PATIENCE_S = 2.0  # a player that changes channel may open the new one before it has closed the old
_TICK_S = 0.05


class BusyError(FilterdError):
    """All of the provider's connections are in use."""


class Streams(Protocol):
    """What a tuner needs of the supervisor."""

    def enlist(self, name: str, settings: StreamSettings) -> None: ...

    def wake(self, name: str, settings: StreamSettings) -> None: ...

    async def rest(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...


@dataclass(slots=True)
class _Audience:
    """`expected_s` is when a player that polls is taken to have left."""

    requests: int = 0
    came_s: float = 0.0
    expected_s: float = 0.0

    def gone_for(self, duration_s: float) -> bool:
        return not self.requests and time.monotonic() >= self.expected_s + duration_s


class Tuner:
    """A channel becomes a stream, with topics and metrics, when first named. Long idle ones go again."""

    def __init__(self, provider: Provider, streams: Streams, tasks: asyncio.TaskGroup) -> None:
        self.provider = provider
        self._streams, self._tasks = streams, tasks
        self.enlisted: dict[str, StreamSettings] = {}  # the longest unused first
        self._audiences: dict[str, _Audience] = {}
        self._pulls: dict[str, asyncio.Task[None]] = {}
        self._connections = asyncio.Semaphore(provider.settings.max_active)
        self._refreshing = tasks.create_task(provider.keep_current())

    def stop(self) -> list[str]:
        """Returns the streams that it leaves behind. Requests that are under way find no channel any more."""
        for task in (self._refreshing, *self._pulls.values()):
            task.cancel()
        self._audiences.clear()
        self.provider.lineup, self.provider.problem = None, "its settings have just changed"
        self.provider.tried.set()
        return list(self.enlisted)

    def enlist(self, name: str) -> bool:
        """False if it is no channel of this playlist. One that is dropped from it plays on while watched."""
        lineup = self.provider.lineup
        if not lineup or name not in lineup.channels:
            return name in self._audiences
        settings = lineup.stream(name)
        if not self.enlisted.pop(name, None):
            self._streams.enlist(name, settings)
        self.enlisted[name] = settings
        for unused in [other for other in self.enlisted if other not in self._pulls][:-MAX_IDLE]:
            del self.enlisted[unused]
            self._streams.remove(unused)
        return True

    @asynccontextmanager
    async def viewing(self, name: str, returns_within_s: float) -> AsyncIterator[None]:
        """Holds the channel for one request of a player, which may come back for more."""
        await self._make_room(name)
        if not self.enlist(name):
            raise BusyError("the provider no longer offers this channel")
        audience = self._audiences.setdefault(name, _Audience())
        audience.requests += 1
        audience.came_s = time.monotonic()
        if name not in self._pulls:
            self._pulls[name] = self._tasks.create_task(self._pull(name))
        try:
            yield
        finally:
            audience.requests -= 1
            audience.expected_s = max(audience.expected_s, time.monotonic() + returns_within_s)

    async def _make_room(self, name: str) -> None:
        """Never at the cost of somebody who is watching."""
        asked_s, limit, audiences = time.monotonic(), self.provider.settings.max_active, self._audiences
        while name not in audiences and len(audiences) >= limit:
            if left := next((other for other in audiences if audiences[other].gone_for(0)), None):
                del audiences[left]
                return
            staying = all(audience.requests or audience.came_s > asked_s for audience in audiences.values())
            if staying and time.monotonic() > asked_s + _PATIENCE_S:
                raise BusyError(f"other channels are being watched, and max_active is {limit}")
            await asyncio.sleep(_TICK_S)

    async def _pull(self, name: str) -> None:
        """The connection is given to the next channel only once it is really closed."""
        while name in self._audiences:
            async with self._connections:
                if name in self._audiences:
                    self._streams.wake(name, self.enlisted[name])
                    while name in self._audiences and not self._audiences[name].gone_for(LINGER_S):
                        await asyncio.sleep(_TICK_S)
                    self._audiences.pop(name, None)
                    await self._streams.rest(name)
        del self._pulls[name]
