"""The supervisor's hold on a worker, and the local process that provides one."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from filterd.core.errors import FilterdError
from filterd.processes.child import ChildProcess
from filterd.worker.messages import WORKER_LIMITS, WorkerCommand, WorkerMessage


class NoWorkerError(FilterdError):
    """The error for a slot that has no worker for now, through no fault of its streams."""


class WorkerLink(Protocol):
    """Anything that runs a `Worker` somewhere and carries its messages."""

    def send(self, command: WorkerCommand) -> None:
        """Sends a command without waiting or failing. A dead worker shows in `receive`."""

    async def receive(self) -> WorkerMessage | None:
        """Returns the next message, or None once the worker is gone.

        Raises NoWorkerError if its machine went with it.
        """

    def kill(self) -> None: ...

    async def stop(self) -> str:
        """Kills the worker if need be, and returns how it ended, in words."""


WorkerStarter = Callable[[], Awaitable[WorkerLink]]


class WorkerPool(Protocol):
    """A source of workers. Streams are shared among `size` of them, which changes if it is `elastic`."""

    size: int
    elastic: bool

    def reserve(self, isolated: bool) -> AbstractContextManager[WorkerStarter]:
        """Reserves room for one worker after another, and gives the function that starts each.

        That may raise NoWorkerError, and be called again.
        """

    def close(self) -> None: ...


class LocalPool:
    """A `WorkerPool` whose workers are child processes on this machine."""

    elastic = False

    def __init__(self, size: int) -> None:
        self.size = size

    def reserve(self, isolated: bool) -> AbstractContextManager[WorkerStarter]:
        return nullcontext(self.start)

    def close(self) -> None:
        pass

    async def start(self) -> WorkerLink:
        return await ChildProcess.start("filterd.worker.main", WORKER_LIMITS)
