"""What the inference process runs: it fetches and loads SigLIP, and then encodes one picture at a time."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from filterd.core.errors import ModelError
from filterd.core.network import Backoff
from filterd.inference import hub, siglip
from filterd.inference.process.protocol import MAX_SIDE_PX, SIZE, is_own_user
from filterd.processes.pipes import Send

MAX_WAITING = 8
REPORT_S = 1.0
_STUCK_S = 30.0
_SENT_WITHIN_S = 2.0
_LONGEST_RETRY_S = 600.0


class InferenceServer:
    """The model and the pictures that wait for it. `problem` says why it cannot answer, or is empty."""

    def __init__(self, models_dir: Path | None) -> None:
        self.problem = "its model is loading"
        self._models_dir = models_dir
        self._model: siglip.SigLip | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def load(self) -> None:
        """Keeps trying until the model is loaded. Weights that something else has fetched end the wait."""
        weights, backoff = hub.SIGLIP.path_in(self._models_dir), Backoff(_LONGEST_RETRY_S)
        while self._model is None:
            try:
                graph = await asyncio.to_thread(hub.siglip_graph, self._models_dir, self._show_progress)
                self._model, self.problem = await asyncio.to_thread(siglip.SigLip, graph), ""
            except ModelError as error:
                self.problem, was_there = str(error), weights.is_file()
                retry_s = time.monotonic() + backoff.after()
                while weights.is_file() == was_there and (
                    isinstance(error, hub.ChecksumError) or time.monotonic() < retry_s
                ):
                    await asyncio.sleep(REPORT_S)

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            if self._model and self._waiting < MAX_WAITING and is_own_user(writer.get_extra_info("socket")):
                self._waiting += 1
                try:
                    writer.write(await self._vector(self._model, reader))
                finally:
                    self._waiting -= 1

    async def _vector(self, model: siglip.SigLip, reader: asyncio.StreamReader) -> bytes:
        async with asyncio.timeout(_SENT_WITHIN_S):
            height, width = SIZE.unpack(await reader.readexactly(SIZE.size))
            if not all(siglip.PATCH_PX <= side <= MAX_SIDE_PX for side in (height, width)):
                return b""
            pixels = np.frombuffer(await reader.readexactly(3 * height * width), np.uint8)
        async with self._turn:
            if reader.at_eof():  # its client has given up
                return b""
            return (await asyncio.to_thread(model.encode, pixels.reshape(height, width, 3))).tobytes()

    async def is_responsive(self) -> bool:
        """Returns whether the pictures that are waiting get their turn."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_STUCK_S), self._turn:
                return True
        return False

    def _show_progress(self, done: int, total: int) -> None:
        self.problem = f"its model is being fetched ({10 * (10 * done // total)}% of {total / 1e6:.0f} MB)"


async def serve(messages: AsyncIterator[tuple[int, Path | None]], send: Send) -> None:
    """Serves on the socket that its host has handed down, and reports its `problem` every second."""
    descriptor, models_dir = await anext(messages)
    server = InferenceServer(models_dir)

    async def report() -> None:
        while await server.is_responsive():
            send(server.problem)
            await asyncio.sleep(REPORT_S)

    async with asyncio.TaskGroup() as tasks:
        await asyncio.start_unix_server(server.answer, sock=socket.socket(fileno=descriptor))
        tasks.create_task(server.load())
        tasks.create_task(report())
        await anext(messages)  # the process ends with its host
