"""Opens a stream's channel for its first viewer, so that a stream nobody watches costs nothing."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from filterd.core.events import UNJUDGED
from filterd.delivery.channel import UNKNOWN_LAYOUT, Channel, Viewing
from filterd.gate.items import GateItem, TrackLayout
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)


class Channels:
    """The open channels of all streams, by name.

    `changed` is called with a stream's name when its worker must learn of another `viewing`.
    """

    def __init__(
        self, states: StreamStates, tasks: asyncio.TaskGroup, changed: Callable[[str], None]
    ) -> None:
        self._states, self._tasks, self._changed = states, tasks, changed
        self._open: dict[str, tuple[Channel, asyncio.Task[None]]] = {}
        self._last_layouts: dict[str, TrackLayout] = {}

    async def watch(self, name: str, may_end: bool = False) -> Channel:
        """Returns a stream's channel once it has started, and opens it if need be."""
        if name not in self._open:
            expected = self._last_layouts.get(name, UNKNOWN_LAYOUT)
            channel = Channel(partial(self._changed, name), partial(self._state, name), expected)
            self._open[name] = channel, self._tasks.create_task(self._run(name, channel))
            self.follow_override(name)
            self._changed(name)
        channel = self._open[name][0]
        channel.may_end |= may_end
        channel.keep()
        await channel.started.wait()
        return channel

    def viewing(self, name: str) -> Viewing | None:
        return self._open[name][0].viewing if name in self._open else None

    def deliver(self, name: str, viewing: int, items: Sequence[GateItem]) -> None:
        if name in self._open:
            self._open[name][0].deliver(viewing, items)

    def follow_override(self, name: str) -> None:
        if name in self._open:
            self._open[name][0].force(self._states.streams[name].forced)

    def withdraw(self, name: str) -> None:
        """Takes back what has left the gate so far, since it was judged by settings that hold no longer."""
        if name in self._open:
            self._open[name][0].withdraw(UNJUDGED)

    def close(self, name: str) -> None:
        self._last_layouts.pop(name, None)
        if name in self._open:
            channel, task = self._open.pop(name)
            channel.close()
            task.cancel()

    async def _run(self, name: str, channel: Channel) -> None:
        try:
            await channel.run()
            self._last_layouts[name] = channel.layout
        except Exception:
            log.exception("%s: its gated output failed", name)
        del self._open[name]
        self._changed(name)

    def _state(self, name: str) -> tuple[str, str]:
        state = self._states.streams[name]
        forced = state.forced
        return state.status.status, forced.reason if forced and forced.verdict == "block" else UNJUDGED
