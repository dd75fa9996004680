"""Carries messages between the daemon and its own children."""

import asyncio
import pickle
import sys
from typing import Any


def encode(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(4) + body


async def standard_input() -> asyncio.StreamReader:
    pipe = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(pipe), sys.stdin)
    return pipe


async def read(pipe: asyncio.StreamReader) -> Any:
    """The next message, or None once the other side is gone."""
    try:
        size = int.from_bytes(await pipe.readexactly(4))
        return pickle.loads(await pipe.readexactly(size))
    except asyncio.IncompleteReadError:
        return None
