"""The daemon's archive: its journal, and the helpers that outline shots and read uploads."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from filterd.archive.store_thread import Desk
from filterd.archive.writer import Journal
from filterd.config import Config
from filterd.core.network import Backoff
from filterd.features.search.outline import outline
from filterd.processes.job_process import IDLE, HelperError, helper
from filterd.search.example import Example, read_example
from filterd.state.streams import Board
from filterd.web.history import Archive

log = logging.getLogger(__name__)

_LAST_WRITE_S = 3.0
_UPLOAD_NICENESS = 10


@asynccontextmanager
async def archiving(config: Config, board: Board) -> AsyncIterator[Archive]:
    """Its tasks are in no task group, so that nothing that befalls them can end the daemon."""

    async def describe(upload: bytes) -> Example:
        async with helper(_UPLOAD_NICENESS) as call:
            example: Example = await call(partial(read_example, upload, config.models))
            return example

    with closing(Desk(config.state_dir)) as writer, closing(Desk(config.state_dir)) as reader:
        journal = Journal(config.archive, writer, board)
        board.listeners.append(journal)
        tasks = [asyncio.create_task(journal.run()), asyncio.create_task(_outline_shots(journal))]
        try:
            yield Archive(journal, reader, describe)
        finally:
            for task in tasks:
                task.cancel()
            journal.extend_blocks()
            with suppress(TimeoutError):
                await asyncio.wait_for(journal.flush(), _LAST_WRITE_S)
            await asyncio.wait(tasks)


async def _outline_shots(journal: Journal) -> None:
    backoff = Backoff(300)
    while True:
        film = await journal.films.get()
        try:
            async with helper(IDLE) as call:
                while True:
                    journal.outlined(film, await call(partial(outline, film.frames)))
                    film = await journal.films.get()
        except (HelperError, OSError) as error:
            log.error("a shot could not be outlined for the search by sketch: %s", error)
        await asyncio.sleep(backoff.after())
