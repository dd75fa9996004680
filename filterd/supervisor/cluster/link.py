"""The daemon's connection to a worker on another machine."""

import asyncio
from contextlib import closing, suppress

from filterd.processes import pipes
from filterd.supervisor.cluster.messages import Door
from filterd.supervisor.cluster.tls import Identity, give_up_after
from filterd.supervisor.worker_link import NoWorkerError
from filterd.worker.messages import Command, Reply

_SILENT_S = 3
_PROBE_S = 2.0
_CONNECT_S = 10.0


class RemoteWorker:
    def __init__(self, door: Door, replies: asyncio.StreamReader, commands: asyncio.StreamWriter) -> None:
        self.node_lost = False
        self._door, self._replies, self._commands = door, replies, commands
        give_up_after(_SILENT_S, commands)

    @classmethod
    async def connect(cls, door: Door, identity: Identity) -> "RemoteWorker":
        context = identity.context(door.certificate, server=False)
        async with asyncio.timeout(_CONNECT_S):
            return cls(door, *await asyncio.open_connection(door.host, door.port, ssl=context))

    def send(self, command: Command) -> None:
        if not self._commands.is_closing():
            self._commands.write(pipes.encode(command))

    async def receive(self) -> Reply | None:
        with suppress(OSError):
            reply: Reply | None = await pipes.read(self._replies)
            if reply:
                return reply
        try:
            await reach(self._door.host, self._door.node_port)
        except OSError:
            self.node_lost = True
            raise NoWorkerError(f"its node {self._door.host} was lost") from None
        return None

    def kill(self) -> None:
        """The worker ends with its connection. One that cannot is killed when the next is asked for."""
        self._commands.transport.abort()

    async def wait(self) -> str:
        return f"it ended on {self._door.host}"


async def reach(host: str, port: int) -> None:
    """Raises OSError unless a running process is there. For a frozen one, the kernel would still accept."""
    async with asyncio.timeout(_PROBE_S):
        reader, writer = await asyncio.open_connection(host, port)
        with closing(writer):
            writer.write_eof()
            await reader.read(1)
