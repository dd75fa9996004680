"""A child process for jobs that must neither crash the daemon nor compete with the analysis."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Self, cast

from filterd.core.errors import FilterdError
from filterd.processes.child import ChildProcess
from filterd.processes.limits import Limits
from filterd.processes.pipes import Send


class JobProcessError(FilterdError):
    """The error for a process that could not be started, or that crashed during a job."""


class JobProcess:
    """Runs one picklable job at a time in a child, which is started when it is needed.

    The child imports only what its jobs need, and so stays small.
    """

    def __init__(self, niceness: int = 0) -> None:
        self._limits = Limits(niceness)
        self._child: ChildProcess | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def running(self) -> bool:
        """Whether the next job will find what earlier ones have left in the child."""
        return self._child is not None

    async def run[T](self, job: Callable[[], T], timeout_s: float | None = None) -> T:
        """Returns the job's result, which must not be None, or passes on its FilterdError.

        The child is gone if this raises.
        """
        try:
            self._child = self._child or await ChildProcess.start(__name__, self._limits)
        except OSError as error:
            raise JobProcessError(f"no process could be started for it: {error.strerror}") from None
        try:
            self._child.send(job)
            result = await asyncio.wait_for(self._child.receive(), timeout_s)
            if result is None:
                raise JobProcessError("the process that was working on it crashed")
            if isinstance(result, FilterdError):
                raise result
            return cast(T, result)
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.stop()


async def serve(jobs: AsyncIterator[Callable[[], object]], send: Send) -> None:
    """Does the jobs, in the child."""
    async for job in jobs:
        try:
            send(job())
        except FilterdError as error:
            send(error)
