"""The daemon's connection to a worker on another machine."""

import asyncio
from contextlib import closing, suppress

from filterd.processes import pipes
from filterd.supervisor.cluster.messages import WorkerAddress
from filterd.supervisor.cluster.tls import TlsIdentity, give_up_after
from filterd.supervisor.worker_link import NoWorkerError
from filterd.worker.messages import WORKER_LIMITS, WorkerCommand, WorkerMessage

_SILENT_S = 3
_PROBE_S = 2.0
_CONNECT_S = 10.0


class RemoteWorker:
    """A `WorkerLink` to a worker on another machine, over TLS."""

    def __init__(
        self, address: WorkerAddress, replies: asyncio.StreamReader, commands: asyncio.StreamWriter
    ) -> None:
        self.node_lost = False
        self._address, self._replies, self._commands = address, replies, commands
        give_up_after(_SILENT_S, commands)
        commands.write(pipes.encode(WORKER_LIMITS))

    @classmethod
    async def connect(cls, address: WorkerAddress, identity: TlsIdentity) -> RemoteWorker:
        context = identity.context(address.certificate, server=False)
        async with asyncio.timeout(_CONNECT_S):
            return cls(address, *await asyncio.open_connection(address.host, address.port, ssl=context))

    def send(self, command: WorkerCommand) -> None:
        if not self._commands.is_closing():
            self._commands.write(pipes.encode(command))

    async def receive(self) -> WorkerMessage | None:
        with suppress(OSError):
            reply: WorkerMessage | None = await pipes.read(self._replies)
            if reply:
                return reply
        try:
            await reach(self._address.host, self._address.node_port)
        except OSError:
            self.node_lost = True
            raise NoWorkerError(f"its node {self._address.host} was lost") from None
        return None

    def kill(self) -> None:
        """Cuts the connection, which ends the worker. One that hangs is killed when the next is asked for."""
        self._commands.transport.abort()

    async def stop(self) -> str:
        self.kill()
        return f"it ended on {self._address.host}"


async def reach(host: str, port: int) -> None:
    """Raises OSError unless a running process is there. For a frozen one, the kernel would still accept."""
    async with asyncio.timeout(_PROBE_S):
        reader, writer = await asyncio.open_connection(host, port)
        with closing(writer):
            writer.write_eof()
            await reader.read(1)
