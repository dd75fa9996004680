"""What the inference process runs: it reads requests, and hands them to SigLIP's two towers."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from filterd.core.errors import ModelError
from filterd.inference import siglip
from filterd.inference.process.protocol import HEADER, MAX_SIDE_PX, VECTOR, is_own_user
from filterd.inference.process.towers import REPORT_S, TextTower, VisionTower
from filterd.processes.pipes import Send

_SENT_WITHIN_S = 2.0


class InferenceServer:
    """The two towers behind one socket."""

    def __init__(self, models_dir: Path | None) -> None:
        self.vision, self.text = VisionTower(models_dir), TextTower(models_dir)

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            if is_own_user(writer.get_extra_info("socket")):
                try:
                    writer.write(VECTOR + (await self._vector(reader)).tobytes())
                except ModelError as error:
                    writer.write(str(error).encode(errors="replace"))

    async def _vector(self, reader: asyncio.StreamReader) -> siglip.Vector:
        async with asyncio.timeout(_SENT_WITHIN_S):
            priority, height, width = HEADER.unpack(await reader.readexactly(HEADER.size))
            if height and not all(siglip.PATCH_PX <= side <= MAX_SIDE_PX for side in (height, width)):
                raise ModelError("the picture is too small or too large")
            content = await reader.readexactly(3 * height * width if height else width)
        if not height:
            return await self.text.encode(content.decode())
        picture = np.frombuffer(content, np.uint8).reshape(height, width, 3)
        return await self.vision.encode(picture, priority, reader.at_eof)


async def serve(messages: AsyncIterator[tuple[int, Path | None]], send: Send) -> None:
    """Serves on the socket that its host has handed down, and reports any problem every second."""
    descriptor, models_dir = await anext(messages)
    server = InferenceServer(models_dir)

    async def report() -> None:
        while not server.vision.is_stuck:
            send(server.vision.problem or server.text.problem)
            await asyncio.sleep(REPORT_S)

    async with asyncio.TaskGroup() as tasks:
        await asyncio.start_unix_server(server.answer, sock=socket.socket(fileno=descriptor))
        for work in (server.vision.run(), server.text.run(), report()):
            tasks.create_task(work)
        await anext(messages)  # the process ends with its host
