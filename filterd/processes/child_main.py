"""What every child of the daemon runs: it takes up its limits, and then the `serve` of the named module."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import AsyncIterator
from importlib import import_module
from typing import IO, Any, NoReturn

from filterd.core.logs import start_logging
from filterd.processes import pipes

log = logging.getLogger("filterd.child")


async def serve_pipes(module: str, incoming: IO[Any], outgoing: IO[bytes]) -> NoReturn:
    """Serves the daemon, whose first message holds the limits, and ends the process when either is done.

    An orderly exit would wait for threads that may be stuck in FFmpeg.
    """
    start_logging()
    pipe, lock = asyncio.StreamReader(), threading.Lock()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(pipe), incoming)

    async def receive() -> AsyncIterator[Any]:
        while (message := await pipes.read(pipe)) is not None:
            yield message
        os._exit(0)

    def send(message: object) -> None:
        """Waits while the pipe is full. Any thread may call it."""
        with lock:
            try:
                outgoing.write(pipes.encode(message))
                outgoing.flush()
            except BrokenPipeError:
                os._exit(0)

    try:
        messages = receive()
        (await anext(messages)).apply()
        serve: pipes.Serve = import_module(module).serve
        await serve(messages, send)
    except Exception:
        log.exception("%s failed", module)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    # Whatever a library prints must not get in among the messages.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    asyncio.run(serve_pipes(sys.argv[1], sys.stdin, output))
