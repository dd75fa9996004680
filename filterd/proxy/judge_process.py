"""A child process that judges media from strangers: the proxy's, and playlists' logos."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from functools import partial
from typing import TypeVar, cast

from filterd.config import Config
from filterd.processes.job_process import RunJob, job_process
from filterd.proxy import judge_main

log = logging.getLogger(__name__)

T = TypeVar("T")


class JudgeProcess:
    """One process, which is started again when it is next needed, or needed with other settings."""

    def __init__(self) -> None:
        self._config: Config | None = None
        self._life = AsyncExitStack()
        self._call: RunJob | None = None

    async def start(self, config: Config, policies: Collection[str]) -> None:
        if self._call is None or config is not self._config:
            await self.stop()
            self._config = config
            self._call = await self._life.enter_async_context(job_process(niceness=0))
            for warning in await self.ask(partial(judge_main.prepare, config, policies), None):
                log.warning("%s", warning)

    async def ask(self, work: Callable[[], T], timeout_s: float | None) -> T:
        """The process is gone if this raises."""
        assert self._call
        try:
            return cast(T, await asyncio.wait_for(self._call(work), timeout_s))
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        self._call = None
        await self._life.aclose()
