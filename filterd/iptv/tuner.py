"""Pulls a playlist's channels only while they are watched, and no more than the provider allows."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from filterd.config import StreamSettings
from filterd.core.errors import FilterdError
from filterd.iptv.provider import Provider

MAX_IDLE = 100
LINGER_S = 3.0  # players often connect once to probe, and again to play
_PATIENCE_S = 2.0  # a player that changes channel may open the new one before it has closed the old
_TICK_S = 0.05


class BusyError(FilterdError):
    """All of the provider's connections are in use."""


class ChannelStreams(Protocol):
    """What a tuner needs of the supervisor."""

    def register(self, name: str, settings: StreamSettings) -> None: ...

    def register_copy(self, name: str, original: str, settings: StreamSettings) -> None: ...

    def is_film(self, name: str) -> bool | None: ...

    def start(self, name: str, settings: StreamSettings) -> None: ...

    async def pause(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...


@dataclass(slots=True)
class _Audience:
    """The players of one stream that is being pulled.

    `expected_s` is when a player that polls is taken to have left. `viewer` is the first of them.
    """

    channel: str
    viewer: str | None = None
    requests: int = 0
    came_s: float = 0.0
    expected_s: float = 0.0

    def gone_for(self, duration_s: float) -> bool:
        return not self.requests and time.monotonic() >= self.expected_s + duration_s


class Subscription:
    """A provider's connections, which all playlists with its address share."""

    def __init__(self, max_active: int) -> None:
        self.audiences: dict[str, _Audience] = {}
        self.connections = asyncio.Semaphore(max_active)


class Tuner:
    """Starts and pauses the streams of one playlist's channels as viewers come and go.

    A channel becomes a stream, with topics and metrics, when first named. Long idle ones go again. A film is
    shown to each viewer from its start, so further viewers get streams that are copies of it.
    """

    def __init__(
        self,
        provider: Provider,
        streams: ChannelStreams,
        tasks: asyncio.TaskGroup,
        subscription: Subscription | None = None,
    ) -> None:
        self.provider = provider
        self.subscription = subscription or Subscription(provider.settings.max_active)
        self._streams, self._tasks = streams, tasks
        self.registered: dict[str, StreamSettings] = {}  # the longest unused first
        self._copies: dict[str, str] = {}  # with the channel of each
        self._audiences, self._connections = self.subscription.audiences, self.subscription.connections
        self._pulls: dict[str, asyncio.Task[None]] = {}
        self._refreshing = tasks.create_task(provider.keep_current())

    def stop(self) -> list[str]:
        """Stops the tuner, and returns the streams that it leaves behind.

        Requests that are under way find no channel any more.
        """
        for task in (self._refreshing, *self._pulls.values()):
            task.cancel()
        for name in self._pulls:
            self._audiences.pop(name, None)
        self.provider.lineup, self.provider.problem = None, "its settings have just changed"
        self.provider.tried.set()
        left = [*self._copies, *self.registered]
        self._copies, self.registered = {}, {}
        return left

    def change_policy(self, policy: str) -> None:
        """Gives all channels another policy in their settings. The supervisor has yet to be told."""
        change = {"policy": policy}
        self.provider.settings = self.provider.settings.model_copy(update=change)
        self.registered = {name: each.model_copy(update=change) for name, each in self.registered.items()}

    def register(self, name: str) -> bool:
        """Makes a channel a stream, and returns False if it is no channel of this playlist.

        A channel that is dropped from the playlist plays on while it is watched.
        """
        lineup = self.provider.lineup
        if not lineup or name not in lineup.channels:
            return name in self._audiences or name in self._copies.values()
        settings = lineup.stream(name).model_copy(update={"policy": self.provider.settings.policy})
        if not self.registered.pop(name, None):
            self._streams.register(name, settings)
        self.registered[name] = settings
        used = {*self._pulls, *self._copies.values()}
        for unused in [other for other in self.registered if other not in used][:-MAX_IDLE]:
            del self.registered[unused]
            self._streams.remove(unused)
        return True

    @property
    def streams(self) -> dict[str, StreamSettings]:
        return self.registered | {copy: self.registered[channel] for copy, channel in self._copies.items()}

    def channel_of(self, name: str) -> str:
        """Returns the channel that a stream shows, which for a copy has another name."""
        return self._copies.get(name, name)

    def viewer_of(self, name: str) -> str | None:
        return self._audiences[name].viewer if name in self._audiences else None

    @asynccontextmanager
    async def viewing(
        self, channel: str, returns_within_s: float, viewer: str | None = None
    ) -> AsyncIterator[str]:
        """Holds a stream for one request of a player, which may come back for more, and gives its name.

        With no `viewer`, a film is only opened, and goes to the first one who comes.
        """
        channel = self.channel_of(channel)
        await self._make_room(name := self._stream_for(channel, viewer))
        if not self.register(channel):
            raise BusyError("the provider no longer offers this channel")
        if name != channel and name not in self._copies:
            self._copies[name] = channel
            self._streams.register_copy(name, channel, self.registered[channel])
        audience = self._audiences.setdefault(name, _Audience(channel))
        audience.viewer = viewer if audience.viewer is None else audience.viewer
        audience.requests += 1
        audience.came_s = time.monotonic()
        if name not in self._pulls:
            self._pulls[name] = self._tasks.create_task(self._pull(name))
        try:
            yield name
        finally:
            audience.requests -= 1
            audience.expected_s = max(audience.expected_s, time.monotonic() + returns_within_s)

    def _stream_for(self, channel: str, viewer: str | None) -> str:
        if channel not in self.registered or not self._streams.is_film(channel):
            return channel
        for wanted in (viewer, None):
            for name, audience in self._audiences.items():
                if (audience.channel, audience.viewer) == (channel, wanted):
                    return name
        names = (f"{channel}.v{number}" if number > 1 else channel for number in count(1))
        return next(name for name in names if name not in self._pulls)

    async def _make_room(self, name: str) -> None:
        """Frees a connection for this stream, though never at the cost of somebody who is watching."""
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
        """Runs a stream while it has an audience.

        The connection is given to the next channel only once it is really closed.
        """
        while name in self._audiences:
            async with self._connections:
                if name in self._audiences:
                    self._streams.start(name, self.streams[name])
                    while name in self._audiences and not self._audiences[name].gone_for(LINGER_S):
                        await asyncio.sleep(_TICK_S)
                    self._audiences.pop(name, None)
                    await self._streams.pause(name)
        del self._pulls[name]
        if self._copies.pop(name, None):
            self._streams.remove(name)
