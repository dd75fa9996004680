"""A child process for work that must neither crash the daemon nor compete with the analysis."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from filterd.core.errors import FilterdError
from filterd.processes import pipes
from filterd.supervisor.worker_link import kill, spawn

IDLE = 19

RunJob = Callable[[Callable[[], Any]], Awaitable[Any]]


class JobProcessError(FilterdError):
    """The helper crashed."""


@asynccontextmanager
async def job_process(niceness: int) -> AsyncIterator[RunJob]:
    """Yields a function that runs one picklable job at a time over there, and passes on its FilterdError."""
    process = await spawn("filterd.processes.job_main")

    async def call(job: Callable[[], Any]) -> Any:
        assert process.stdin
        assert process.stdout
        process.stdin.write(pipes.encode((niceness, job)))
        result = await pipes.read(process.stdout)
        if result is None:
            raise JobProcessError("the process that was working on it crashed")
        if isinstance(result, FilterdError):
            raise result
        return result

    try:
        yield call
    finally:
        kill(process)
        await process.communicate()
