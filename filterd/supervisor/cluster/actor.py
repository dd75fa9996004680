"""A worker as a Ray actor. Commands and replies bypass Ray, which would log and spill what it carries."""

import asyncio
import os
import socket
import threading
from contextlib import suppress
from importlib import import_module
from ssl import SSLContext

import ray

from filterd.processes.child_main import serve_pipes
from filterd.supervisor.cluster.messages import build_id
from filterd.supervisor.cluster.tls import TlsIdentity, give_up_after

_WORKER_MODULE = "filterd.worker.main"
_ORPHANED_S = 8
_CHUNK_BYTES = 1 << 16


class WorkerActor:
    """The Ray actor that hosts one worker.

    Its methods are called in this order, once in each life. An `async` one would make Ray add a loop.
    """

    def introduce(self) -> tuple[str, str]:
        """Returns the ids of its node and its build."""
        return ray.get_runtime_context().get_node_id(), build_id()

    def listen(self, host: str, daemon_certificate: str) -> tuple[int, str]:
        """Opens a port for the daemon, and returns that port and its own certificate."""
        # The driver loads this module too, and has no use for decoders and models.
        import_module(_WORKER_MODULE)
        identity = TlsIdentity()
        self._context = identity.context(daemon_certificate, server=True)
        self._listener = socket.create_server(
            (host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
        return self._listener.getsockname()[1], identity.certificate

    def work(self) -> None:
        """Runs the worker. The process ends with the daemon's connection, so that Ray starts a fresh one."""
        (commands, to_worker), (replies, from_worker) = socket.socketpair(), socket.socketpair()
        # A loop of its own, as the worker's may be waiting for room to write.
        forwarding = _forward(self._listener, self._context, to_worker, from_worker)
        threading.Thread(target=asyncio.run, args=[forwarding], daemon=True).start()
        asyncio.run(serve_pipes(_WORKER_MODULE, commands.makefile("rb"), replies.makefile("wb")))


async def _forward(
    listener: socket.socket, context: SSLContext, commands: socket.socket, replies: socket.socket
) -> None:
    arrivals = asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]]()
    server = await asyncio.start_server(lambda *ends: arrivals.put_nowait(ends), sock=listener, ssl=context)
    from_daemon, to_daemon = await arrivals.get()
    server.close()
    give_up_after(_ORPHANED_S, to_daemon)
    ends = [await asyncio.open_connection(sock=end) for end in (commands, replies)]
    (_, to_worker), (from_worker, _) = ends
    await asyncio.gather(_copy(from_daemon, to_worker), _copy(from_worker, to_daemon))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
    os._exit(0)
