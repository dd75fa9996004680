"""Whisper within the inference process."""

import asyncio
import os
import time
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.inference.own_whisper import load_whisper, whisper_files
from filterd.inference.process.towers import BUSY, STUCK_S, FetchedModel
from filterd.inference.warnings import without_whisper
from filterd.inference.whisper import Size, Sound, Transcript
from filterd.inference.whisper.transcriber import Transcriber

_MAX_WAITING = 8  # for each thread
_LEAST_LEFT_S = 0.3


class SpeechModel(FetchedModel):
    """Recognises utterances in the order in which they come, on up to all of the cores."""

    def __init__(self, size: Size, models_dir: Path | None) -> None:
        super().__init__(whisper_files(size)[0].path_in(models_dir), without_whisper)
        self.size, self.problem = size, without_whisper("its model is loading")
        self._models_dir = models_dir
        self._model: Transcriber | None = None
        self._threads = os.process_cpu_count() or 1
        self._turns, self._open = asyncio.Semaphore(self._threads), 0
        self._began_s: list[float] = []

    @property
    def is_stuck(self) -> bool:
        return any(time.monotonic() > began_s + STUCK_S for began_s in self._began_s)

    async def load(self) -> None:
        self._model = await self._load(lambda progress: load_whisper(self.size, self._models_dir, progress))

    async def recognise(
        self, sound: Sound, language: str, spellings: tuple[str, ...], within_s: float
    ) -> Transcript:
        if not self._model or self._open >= _MAX_WAITING * self._threads:
            raise ModelError(self.problem or BUSY)
        self._open, last_s = self._open + 1, time.monotonic() + within_s - _LEAST_LEFT_S
        try:
            async with self._turns:
                # An answer that comes too late would only make the next one late too.
                if (began_s := time.monotonic()) > last_s:
                    raise ModelError(BUSY)
                self._began_s.append(began_s)
                try:
                    return await asyncio.to_thread(self._model.recognise, sound, language, spellings)
                finally:
                    self._began_s.remove(began_s)
        finally:
            self._open -= 1
