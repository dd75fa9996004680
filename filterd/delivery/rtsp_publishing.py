"""Keeps a stream's gated output published to an RTSP server."""

import asyncio
import logging
import time

from filterd.core.network import Backoff
from filterd.delivery.channel import MAX_BEHIND_S, ViewerQueue
from filterd.delivery.channels import Channels
from filterd.gate.settings import PublishSettings
from filterd.processes.child import ChildProcess
from filterd.processes.limits import Limits
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)

_FIRST_CONNECTION_S = 15.0
_STEADY_S = 30.0
_TOO_SLOW = "the server does not keep up"


async def keep_publishing(
    name: str, settings: PublishSettings, channels: Channels, states: StreamStates, metrics: Metrics
) -> None:
    # A session's tracks are fixed at its start, so it is worth knowing the source's.
    deadline_s = time.monotonic() + _FIRST_CONNECTION_S
    while states.streams[name].status.status == "connecting" and time.monotonic() < deadline_s:
        await asyncio.sleep(0.1)
    backoff, logged = Backoff(), None
    while True:
        began_s = time.monotonic()
        with (await channels.watch(name)).subscribe() as queue:
            cause = await _session(settings, queue)
        lasted_s = time.monotonic() - began_s
        if cause:
            metrics.publish_failures.labels(name).inc()
            if cause != logged or lasted_s > _STEADY_S:
                log.warning("%s: cannot publish to %s: %s", name, settings.redacted, logged := cause)
        await asyncio.sleep(backoff.after(lasted_s))


async def _session(settings: PublishSettings, queue: ViewerQueue) -> str | None:
    """Publishes until the session fails, and returns why. It also ends, with None, when the tracks change."""
    try:
        async with await ChildProcess.start("filterd.delivery.rtsp_sender", Limits()) as sender:
            sender.send((settings, MAX_BEHIND_S))
            while (batch := await queue.take()) and sender.listens:
                sender.send((batch.layout, batch.packets))
                await asyncio.wait_for(sender.drain(), MAX_BEHIND_S)
            cause, status = await asyncio.wait_for(sender.finish(), MAX_BEHIND_S)
    except TimeoutError:
        return _TOO_SLOW
    except OSError as error:
        return error.strerror
    return cause or (_TOO_SLOW if status or queue.overrun else None)
