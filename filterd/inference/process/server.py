"""What the inference process runs: it reads requests, and hands them to SigLIP or Whisper."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import closing, suppress

import numpy as np

from filterd.core.errors import ModelError
from filterd.inference import siglip, whisper
from filterd.inference.process.protocol import (
    ANSWER,
    HEADER,
    MAX_SIDE_PX,
    SOUND,
    SOUND_HEADER,
    Wanted,
    is_own_user,
)
from filterd.inference.process.speech import SpeechModel
from filterd.inference.process.towers import REPORT_S, TextTower, VisionTower
from filterd.processes.pipes import Send

_SENT_WITHIN_S = 2.0
_MOST_SOUND_BYTES = 4 * whisper.RATE * whisper.LONGEST_S
_MOST_LISTED_BYTES = 512 * whisper.MOST_SPELLINGS


class InferenceServer:
    """SigLIP's two towers and Whisper behind one socket."""

    def __init__(self, wanted: Wanted) -> None:
        self.vision, self.text = VisionTower(wanted.models_dir), TextTower(wanted.models_dir)
        self.speech: SpeechModel | None = None
        self._has_siglip = wanted.siglip

    @property
    def problem(self) -> str:
        problems = (
            self._has_siglip and (self.vision.problem or self.text.problem),
            self.speech and self.speech.problem,
        )
        return ". ".join(each for each in problems if isinstance(each, str) and each)

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            if is_own_user(writer.get_extra_info("socket")):
                try:
                    first = await asyncio.wait_for(reader.readexactly(1), _SENT_WITHIN_S)
                    writer.write(
                        ANSWER
                        + await (self._words(reader) if first == SOUND else self._vector(first, reader))
                    )
                except ModelError as error:
                    writer.write(str(error).encode(errors="replace"))

    async def _vector(self, first: bytes, reader: asyncio.StreamReader) -> bytes:
        async with asyncio.timeout(_SENT_WITHIN_S):
            priority, height, width = HEADER.unpack(first + await reader.readexactly(HEADER.size - 1))
            if height and not all(siglip.PATCH_PX <= side <= MAX_SIDE_PX for side in (height, width)):
                raise ModelError("the picture is too small or too large")
            content = await reader.readexactly(3 * height * width if height else width)
        if not self._has_siglip:
            raise ModelError("SigLIP is switched off")
        if not height:
            return (await self.text.encode(content.decode())).tobytes()
        picture = np.frombuffer(content, np.uint8).reshape(height, width, 3)
        return (await self.vision.encode(picture, priority, reader.at_eof)).tobytes()

    async def _words(self, reader: asyncio.StreamReader) -> bytes:
        async with asyncio.timeout(_SENT_WITHIN_S):
            within_s, text_bytes, sound_bytes = SOUND_HEADER.unpack(
                await reader.readexactly(SOUND_HEADER.size)
            )
            if sound_bytes > _MOST_SOUND_BYTES or text_bytes > _MOST_LISTED_BYTES:
                raise ModelError("the sound or the list of words is too long")
            language, *spellings = (await reader.readexactly(text_bytes)).decode().split("\n")
            sound = np.frombuffer(await reader.readexactly(sound_bytes), np.float32)
        if not self.speech:
            raise ModelError("no policy mutes")
        return json.dumps(await self.speech.recognise(sound, language, tuple(spellings), within_s)).encode()


async def serve(messages: AsyncIterator[tuple[int, Wanted]], send: Send) -> None:
    """Serves on the socket that its host has handed down, and reports any problem every second.

    Later messages may ask for another Whisper, or for none.
    """
    descriptor, wanted = await anext(messages)
    server = InferenceServer(wanted)

    async def report() -> None:
        while not (server.vision.is_stuck or (server.speech and server.speech.is_stuck)):
            send(server.problem)
            await asyncio.sleep(REPORT_S)

    async with asyncio.TaskGroup() as tasks:
        await asyncio.start_unix_server(server.answer, sock=socket.socket(fileno=descriptor))
        for work in (*((server.vision.run(), server.text.run()) if wanted.siglip else ()), report()):
            tasks.create_task(work)
        while True:  # the process ends with its host
            server.speech = SpeechModel(wanted.whisper, wanted.models_dir) if wanted.whisper else None
            loading = server.speech and tasks.create_task(server.speech.load())
            _, wanted = await anext(messages)
            if loading:
                loading.cancel()
