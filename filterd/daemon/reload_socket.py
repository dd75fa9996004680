"""The socket by which `systemctl reload` reaches the daemon.

A signal would do less: it brings no answer, nor the secrets that systemd has just read again.
"""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from filterd.core.errors import ConfigError, FilterdError

_MAX_ENVIRONMENT_BYTES = 4 << 20


def _path() -> Path | None:
    path = os.environ.get("FILTERD_RELOAD_SOCKET")
    return Path(path) if path else None


@asynccontextmanager
async def taking_requests(
    reload: Callable[[dict[str, str]], Awaitable[str | None]], tasks: asyncio.TaskGroup
) -> AsyncIterator[None]:
    """Listens on the reload socket, if the environment names one.

    `reload` is given the caller's environment, and returns its refusal if it has one.
    """
    serving: set[asyncio.Task[None]] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                environment = json.loads(await reader.readline())
            except OSError, ValueError:
                return
            writer.write(json.dumps(await reload(environment)).encode())

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        serving.add(task := tasks.create_task(serve(reader, writer)))
        task.add_done_callback(serving.discard)

    if (path := _path()) is None:
        yield
        return
    try:
        server = await asyncio.start_unix_server(accept, path, limit=_MAX_ENVIRONMENT_BYTES)
        path.chmod(0o600)
    except OSError as error:
        raise ConfigError(f"cannot listen on {path}: {error.strerror or error}") from None
    try:
        yield
    finally:
        server.close()
        for task in serving:
            task.cancel()


def request_reload() -> None:
    """Asks the daemon to reload, and returns once the new configuration is in force."""
    if (path := _path()) is None:
        raise FilterdError("this command is for systemd; without it, send the daemon SIGHUP")
    refusal = "the daemon does not answer"
    with socket.socket(socket.AF_UNIX) as daemon, suppress(OSError, ValueError):
        daemon.connect(str(path))
        daemon.sendall(json.dumps(dict(os.environ)).encode() + b"\n")
        refusal = json.load(daemon.makefile())
    if refusal:
        raise FilterdError(refusal)
