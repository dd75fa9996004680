"""Opens a stream's channel for its first viewer, so that a stream nobody watches costs nothing."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from filterd.core.events import NO_SIGNAL, UNJUDGED
from filterd.delivery.channel import UNKNOWN_LAYOUT, Channel
from filterd.gate.items import GateItem, TrackLayout
from filterd.state.streams import ForcedVerdict, StreamStates

log = logging.getLogger(__name__)

NO_PROFILE = ""


class Channels:
    """The open channels of all streams. A stream has one for each profile, and one for viewers without any.

    `changed` is called with a stream's name when its worker must learn of another `viewing`. `refusal_of`
    tells why a profile may watch nothing, if that is so.
    """

    def __init__(
        self,
        states: StreamStates,
        tasks: asyncio.TaskGroup,
        changed: Callable[[str], None],
        refusal_of: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        self._states, self._tasks, self._changed, self._refusal_of = states, tasks, changed, refusal_of
        self._open: dict[str, dict[str, Channel]] = {}
        self._running: dict[Channel, asyncio.Task[None]] = {}
        self._last_layouts: dict[str, TrackLayout] = {}

    async def watch(self, name: str, may_end: bool = False, profile: str = NO_PROFILE) -> Channel:
        """Returns a stream's channel once it has started, and opens it if need be."""
        if profile not in self.of(name):
            expected = self._last_layouts.get(name, UNKNOWN_LAYOUT)
            channel = Channel(partial(self._changed, name), partial(self._state, name, profile), expected)
            self._open.setdefault(name, {})[profile] = channel
            self._running[channel] = self._tasks.create_task(self._run(name, profile, channel))
            self.follow_override(name)
            self._changed(name)
        channel = self._open[name][profile]
        channel.may_end |= may_end
        channel.keep()
        await channel.started.wait()
        return channel

    def of(self, name: str) -> Mapping[str, Channel]:
        """Returns a stream's open channels, by profile."""
        return self._open.get(name, {})

    def of_profiles(self) -> list[tuple[str, str, Channel]]:
        """Returns each open channel of a profile, after its stream and that profile."""
        return [
            (name, profile, each) for name in self._open for profile, each in self.of(name).items() if profile
        ]

    def deliver(self, name: str, viewing: int, items: Sequence[GateItem]) -> None:
        for channel in self.of(name).values():
            if channel.viewing.number == viewing:
                channel.deliver(viewing, items)

    def follow_override(self, name: str) -> None:
        for profile, channel in self.of(name).items():
            channel.force(self._forced(name, profile))

    def withdraw(self, name: str, profile: str | None = None) -> None:
        """Takes back what has left one gate or all, since it was judged by settings that hold no longer."""
        for each, channel in self.of(name).items():
            if profile in (None, each):
                channel.withdraw(UNJUDGED)

    def close(self, name: str) -> None:
        self._last_layouts.pop(name, None)
        for profile in list(self.of(name)):
            self.close_for(name, profile)

    def close_for(self, name: str, profile: str) -> None:
        (channel := self._open[name][profile]).close()
        self._running[channel].cancel()
        self._forget(name, profile)

    async def _run(self, name: str, profile: str, channel: Channel) -> None:
        try:
            await channel.run()
            self._last_layouts[name] = channel.layout
        except Exception:
            log.exception("%s: its gated output failed", name)
        self._forget(name, profile)
        self._changed(name)

    def _forget(self, name: str, profile: str) -> None:
        del self._running[self._open[name].pop(profile)]
        if not self._open[name]:
            del self._open[name]

    def _forced(self, name: str, profile: str) -> ForcedVerdict | None:
        refusal = self._refusal_of(profile) if profile else None
        return ForcedVerdict("block", refusal) if refusal else self._states.streams[name].forced

    def _state(self, name: str, profile: str) -> tuple[str, str]:
        status, forced = self._states.streams[name].status.status, self._forced(name, profile)
        if forced and forced.verdict == "block":
            return status, forced.reason
        return status, NO_SIGNAL if status == "offline" else UNJUDGED
