"""A child process for work that must neither crash the daemon nor compete with the analysis."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from filterd.daemon import pipes
from filterd.daemon.process import kill, spawn
from filterd.errors import FilterdError

IDLE = 19

Call = Callable[[Callable[[], Any]], Awaitable[Any]]


class HelperError(FilterdError):
    """The helper crashed."""


@asynccontextmanager
async def helper(niceness: int) -> AsyncIterator[Call]:
    """Yields a function that runs one picklable job at a time over there, and passes on its FilterdError."""
    process = await spawn(__name__)

    async def call(job: Callable[[], Any]) -> Any:
        assert process.stdin
        assert process.stdout
        process.stdin.write(pipes.encode((niceness, job)))
        result = await pipes.read(process.stdout)
        if result is None:
            raise HelperError("the process that was working on it crashed")
        if isinstance(result, FilterdError):
            raise result
        return result

    try:
        yield call
    finally:
        kill(process)
        await process.communicate()


async def _serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    pipe = await pipes.standard_input()
    while order := await pipes.read(pipe):
        niceness, job = order
        os.nice(max(niceness - os.nice(0), 0))
        try:
            result = job()
        except FilterdError as error:
            result = error
        results.write(pipes.encode(result))
        results.flush()


if __name__ == "__main__":
    asyncio.run(_serve())
