"""Keeps a stream's gated output published to an RTSP server."""

import asyncio
import logging
import time
from contextlib import suppress

from filterd.core.network import Backoff
from filterd.delivery.channel import MAX_BEHIND_S, ViewerQueue
from filterd.delivery.channels import Channels
from filterd.gate.settings import PublishSettings
from filterd.processes import pipes
from filterd.state.streams import StreamStates
from filterd.supervisor.worker_link import kill, spawn

log = logging.getLogger(__name__)

_FIRST_CONNECTION_S = 15.0
_STEADY_S = 30.0


async def keep_publishing(
    name: str, settings: PublishSettings, channels: Channels, states: StreamStates
) -> None:
    # A session's tracks are fixed at its start, so it is worth knowing the source's.
    deadline_s = time.monotonic() + _FIRST_CONNECTION_S
    while states.streams[name].latest["status"]["status"] == "connecting" and time.monotonic() < deadline_s:
        await asyncio.sleep(0.1)
    backoff, logged = Backoff(), None
    while True:
        began_s = time.monotonic()
        with (await channels.watch(name)).feed() as feed:
            cause = await _session(settings, feed)
        lasted_s = time.monotonic() - began_s
        if cause:
            states.metrics.publish_failures.labels(name).inc()
            if cause != logged or lasted_s > _STEADY_S:
                log.warning("%s: cannot publish to %s: %s", name, settings.redacted, logged := cause)
        await asyncio.sleep(backoff.after(lasted_s))


async def _session(settings: PublishSettings, feed: ViewerQueue) -> str | None:
    """Why it failed. It also ends when the tracks change."""
    try:
        process = await spawn("filterd.delivery.rtsp_sender")
    except OSError as error:
        return error.strerror
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(pipes.encode((settings, MAX_BEHIND_S)))
        with suppress(ConnectionError):
            while (batch := await feed.take()) and not process.stdin.is_closing():
                process.stdin.write(pipes.encode((batch.layout, batch.packets)))
                async with asyncio.timeout(MAX_BEHIND_S):
                    await process.stdin.drain()
        process.stdin.close()
        async with asyncio.timeout(MAX_BEHIND_S):
            cause = await process.stdout.read()
        if await process.wait() == 0 and not feed.overrun:
            return None
        return cause.decode().strip() or "the server does not keep up"
    except TimeoutError:
        return "the server does not keep up"
    finally:
        kill(process)
        await process.communicate()
