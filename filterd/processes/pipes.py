"""The form in which messages pass between the daemon and its own children."""

import asyncio
import pickle
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

Send = Callable[[object], None]
Serve = Callable[[AsyncIterator[Any], Send], Awaitable[None]]
"""What a child runs. It is given the daemon's messages, and the function that answers them."""


def encode(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(4) + body


async def read(pipe: asyncio.StreamReader) -> Any:
    """Returns the next message, or None once the other side is gone."""
    try:
        size = int.from_bytes(await pipe.readexactly(4))
        return pickle.loads(await pipe.readexactly(size))
    except asyncio.IncompleteReadError:
        return None
