"""Carries messages between the daemon and its own children."""

import asyncio
import os
import pickle
import sys
import threading
from collections.abc import Callable
from typing import IO, Any


def encode(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(4) + body


def take_standard_output() -> IO[bytes]:
    """Whatever a library prints must not get in among the messages."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return output


def sender(file: IO[bytes]) -> Callable[[object], None]:
    """For any of a child's threads. It waits while the pipe is full, and exits once the daemon is gone."""
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock:
            try:
                file.write(encode(message))
                file.flush()
            except BrokenPipeError:
                os._exit(0)

    return send


async def reader(file: IO[Any] = sys.stdin) -> asyncio.StreamReader:
    pipe = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(pipe), file)
    return pipe


async def read(pipe: asyncio.StreamReader) -> Any:
    """The next message, or None once the other side is gone."""
    try:
        size = int.from_bytes(await pipe.readexactly(4))
        return pickle.loads(await pipe.readexactly(size))
    except asyncio.IncompleteReadError:
        return None
