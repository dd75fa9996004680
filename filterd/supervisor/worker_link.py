"""The supervisor's hold on a worker, and the local process that provides one."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Protocol

from filterd.core.errors import FilterdError
from filterd.processes import pipes
from filterd.worker.messages import WorkerCommand, WorkerMessage

# With an arena for each thread, glibc would hold on to every stream's peak of memory.
CHILD_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}


class NoWorkerError(FilterdError):
    """There is no worker for now, through no fault of its streams."""


class WorkerLink(Protocol):
    """Anything that runs a `Worker` somewhere and carries its messages."""

    def send(self, command: WorkerCommand) -> None:
        """Never waits, and never fails: a dead worker shows in `receive`."""

    async def receive(self) -> WorkerMessage | None:
        """None once the worker is gone. Raises NoWorkerError if its machine went with it."""

    def kill(self) -> None: ...

    async def wait(self) -> str:
        """How it ended, in words."""


WorkerStarter = Callable[[], Awaitable[WorkerLink]]


class WorkerPool(Protocol):
    """Where workers come from. Streams are shared among `size` of them, which changes if it is `elastic`."""

    size: int
    elastic: bool

    def reserve(self, isolated: bool) -> AbstractContextManager[WorkerStarter]:
        """Room for one worker after another. Its starter may raise NoWorkerError, and be called again."""

    def close(self) -> None: ...


async def spawn(module: str) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={**CHILD_ENVIRONMENT, **os.environ},
        # Ctrl-C is for the supervisor. A child ends when its pipe closes.
        process_group=0,
    )


def kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        # Process.kill() may reap the child, and asyncio then loses its exit status.
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)


class LocalWorker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._commands, self._replies = process, process.stdin, process.stdout

    def send(self, command: WorkerCommand) -> None:
        if not self._commands.is_closing():
            self._commands.write(pipes.encode(command))

    async def receive(self) -> WorkerMessage | None:
        reply: WorkerMessage | None = await pipes.read(self._replies)
        return reply

    def kill(self) -> None:
        kill(self._process)

    async def wait(self) -> str:
        await self._process.communicate()
        code = await self._process.wait()
        return f"exit status {code}" if code >= 0 else str(signal.strsignal(-code)).lower()


class LocalPool:
    elastic = False

    def __init__(self, size: int) -> None:
        self.size = size

    def reserve(self, isolated: bool) -> AbstractContextManager[WorkerStarter]:
        return nullcontext(self.start)

    def close(self) -> None:
        pass

    async def start(self) -> WorkerLink:
        return LocalWorker(await spawn("filterd.worker.main"))
