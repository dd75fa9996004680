"""Events as they happen, as server-sent events."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from filterd.core.events import Event, StreamEvent
from filterd.state.streams import StreamStates

MAX_FOLLOWERS = 100
_MAX_BEHIND = 1000
_HEARTBEAT_S = 10.0


class EventFeed:
    """The listener on the event bus that serves events to HTTP clients.

    A client that falls behind is cut off, and starts afresh when it returns.
    """

    def __init__(self, states: StreamStates) -> None:
        self._states = states
        self._followers: set[asyncio.Queue[StreamEvent[Event]]] = set()
        states.bus.subscribe(self)

    def publish(self, published: StreamEvent[Event]) -> None:
        for queue in list(self._followers):
            try:
                queue.put_nowait(published)
            except asyncio.QueueFull:
                self._followers.remove(queue)

    def forget(self, stream: str) -> None:
        """Does nothing, since there is no event for a stream's removal."""

    async def follow(self, request: web.Request) -> web.StreamResponse:
        """Sends events to one client, beginning with each stream's latest status, verdict and genre."""
        if len(self._followers) >= MAX_FOLLOWERS:
            raise web.HTTPServiceUnavailable(text=f"the feed has its limit of {MAX_FOLLOWERS} followers\n")
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        response.force_close()
        due = [each for state in self._states.streams.values() for each in state.latest.values()]
        queue: asyncio.Queue[StreamEvent[Event]] = asyncio.Queue(_MAX_BEHIND)
        self._followers.add(queue)
        try:
            with suppress(ConnectionError, TimeoutError):
                await response.prepare(request)
                while queue in self._followers:
                    text = "".join(f"data: {json.dumps(each.message)}\n\n" for each in due) or ":\n\n"
                    await asyncio.wait_for(response.write(text.encode()), _HEARTBEAT_S)
                    due = await _next(queue)
        finally:
            self._followers.discard(queue)
        return response


async def _next(queue: asyncio.Queue[StreamEvent[Event]]) -> list[StreamEvent[Event]]:
    try:
        async with asyncio.timeout(_HEARTBEAT_S):
            return [await queue.get()]
    except TimeoutError:
        return []
