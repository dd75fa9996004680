"""Tells systemd how the service is. Outside systemd this does nothing."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress


def notify(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            manager.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + path[1:] if path[0] == "@" else path)


async def feed_watchdog(healthy: Callable[[], bool]) -> None:
    while period_us := int(os.environ.get("WATCHDOG_USEC", 0)):
        if healthy():
            notify("WATCHDOG=1")
        await asyncio.sleep(period_us / 4e6)
