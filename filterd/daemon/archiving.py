"""Runs the daemon's archive: its writer, and the job processes that outline shots and read uploads."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from filterd.archive.store_thread import StoreThread
from filterd.archive.writer import ArchiveWriter
from filterd.config import Config
from filterd.core.network import Backoff
from filterd.features.search.outline import outline
from filterd.inference.process.client import InferenceClient
from filterd.inference.process.protocol import address_for
from filterd.inference.requests import Priority
from filterd.inference.siglip import Vector
from filterd.processes.job_process import JobProcess, JobProcessError
from filterd.processes.limits import IDLE_NICENESS
from filterd.search.example import ExampleQuery, read_example
from filterd.state.streams import StreamStates
from filterd.web.history import ArchiveAccess

log = logging.getLogger(__name__)

_LAST_WRITE_S = 3.0
_UPLOAD_NICENESS = 10


@asynccontextmanager
async def archiving(config: Config, states: StreamStates) -> AsyncIterator[ArchiveAccess]:
    """Runs the archive, and yields the API's access to it.

    Its tasks are in no task group, so that nothing that befalls them can end the daemon.
    """

    async def describe(upload: bytes) -> ExampleQuery:
        async with JobProcess(_UPLOAD_NICENESS) as process:
            return await process.run(partial(read_example, upload, config.models))

    async def encode_text(description: str) -> Vector:
        siglip = InferenceClient(address_for(config.state_dir), Priority.REPORT)
        return await asyncio.to_thread(siglip.encode_text, description)

    with (
        closing(StoreThread(config.state_dir)) as write_thread,
        closing(StoreThread(config.state_dir)) as read_thread,
    ):
        archive_writer = ArchiveWriter(config.archive, write_thread, states)
        states.bus.subscribe(archive_writer)
        states.judged_listeners.append(archive_writer.publish_judged)
        tasks = [
            asyncio.create_task(archive_writer.run()),
            asyncio.create_task(_outline_shots(archive_writer)),
        ]
        try:
            yield ArchiveAccess(archive_writer, read_thread, describe, encode_text)
        finally:
            for task in tasks:
                task.cancel()
            archive_writer.extend_blocks()
            with suppress(TimeoutError):
                await asyncio.wait_for(archive_writer.flush(), _LAST_WRITE_S)
            await asyncio.wait(tasks)


async def _outline_shots(archive_writer: ArchiveWriter) -> None:
    backoff = Backoff(300)
    async with JobProcess(IDLE_NICENESS) as process:
        while True:
            shot = await archive_writer.pending_outlines.get()
            try:
                archive_writer.add_outline(shot, await process.run(partial(outline, shot.frames)))
            except JobProcessError as error:
                log.error("a shot could not be outlined for the search by sketch: %s", error)
                await asyncio.sleep(backoff.after())
