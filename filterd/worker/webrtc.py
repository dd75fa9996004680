"""Keeps a stream's inbox filled from WebRTC. This runs on the worker's event loop."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from filterd.config import StreamSettings
from filterd.core.errors import SourceError
from filterd.core.events import Status
from filterd.core.network import Backoff
from filterd.ingest.webrtc.session import FrameChunker, WebrtcSession
from filterd.ingest.webrtc.whep import whep_session
from filterd.worker.inbox import Arrival, Inbox, Playhead
from filterd.worker.pull import CLOSED

_WAITING = "waiting for a publisher"
_SILENT = Status("offline", "the publisher has fallen silent")
_SILENT_S = 5.0


async def pull_whep(settings: StreamSettings, inbox: Inbox, playhead: Playhead) -> None:
    backoff = Backoff()
    while True:
        began_s = time.monotonic()
        try:
            async with whep_session(settings, settings.timeout_s) as session:
                async for arrival in _arrivals(session, settings.timeout_s, inbox, playhead):
                    inbox.put(arrival)
                inbox.put_status(Status("offline", CLOSED))
        except SourceError as error:
            inbox.put_status(Status("offline", str(error)))
        await asyncio.sleep(backoff.after(time.monotonic() - began_s))


class WhipEndpoint:
    """Takes one stream's WHIP publishers, one at a time.

    A new one replaces the old, which has usually just reloaded its page.
    """

    def __init__(self, inbox: Inbox, playhead: Playhead) -> None:
        self._inbox = inbox
        self._playhead = playhead
        self._current: tuple[str, asyncio.Task[None], WebrtcSession] | None = None
        inbox.put_status(Status("idle", _WAITING))

    async def answer(self, name: str, offer: str) -> str:
        session = WebrtcSession()
        try:
            answer = await session.answer(offer)
        except BaseException:
            await session.close()
            raise
        self.hang_up()
        self._inbox.put_status(Status("connecting"))
        self._current = name, asyncio.create_task(self._serve(session)), session
        await asyncio.sleep(0)  # a task that is cancelled before it starts would never close its session
        return answer

    async def trickle(self, name: str, fragment: str) -> None:
        if self._current and name == self._current[0]:
            await self._current[2].trickle(fragment)

    def hang_up(self, name: str | None = None) -> None:
        if self._current and name in (None, self._current[0]):
            self._current[1].cancel()
            self._current = None
            self._inbox.put_status(Status("idle", _WAITING))

    async def _serve(self, session: WebrtcSession) -> None:
        """Fills the inbox from one publisher.

        Publishers seldom reconnect by themselves, so a silent one is kept until ICE gives it up.
        """
        later = partial(asyncio.get_running_loop().call_later, _SILENT_S, self._inbox.put_status, _SILENT)
        alarm = later()
        try:
            async for arrival in _arrivals(session, None, self._inbox, self._playhead):
                self._inbox.put(arrival)
                alarm.cancel()
                alarm = later()
            self._inbox.put_status(Status("idle", _WAITING))
        except SourceError as error:
            self._inbox.put_status(Status("idle", str(error)))
        finally:
            alarm.cancel()
            await asyncio.shield(session.close())


async def _arrivals(
    session: WebrtcSession, silence_s: float | None, inbox: Inbox, playhead: Playhead
) -> AsyncIterator[Arrival]:
    """Yields a session's pictures. Its sound goes straight into the inbox."""
    frames = FrameChunker(playhead.resume_s)
    session.on_sound = lambda sound: inbox.put(
        Arrival(frames, sound, 4 * sound.samples, time.monotonic(), is_video=False, is_key=False)
    )
    async for received in session.frames(silence_s):
        size = received.frame.width * received.frame.height * 3 // 2
        yield Arrival(frames, received, size, time.monotonic(), is_video=True, is_key=True)
