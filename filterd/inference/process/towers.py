"""SigLIP's towers within the inference process: their fetching and loading, and the requests that wait."""

import asyncio
import itertools
import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.core.network import Backoff
from filterd.core.picture import Image
from filterd.inference import hub, siglip
from filterd.inference.download import Progress
from filterd.inference.siglip_text import SigLipText
from filterd.inference.warnings import without_siglip, without_text

MAX_WAITING = 8  # of each priority, and of texts
REPORT_S = 1.0
STUCK_S = 30.0
_LONGEST_RETRY_S = 600.0
_LOADED_WITHIN_S = 20.0
_TEXT_KEPT_S = 600.0
BUSY = "the inference process is busy"


class FetchedModel:
    """A model that has to be fetched and loaded. `problem` says what that costs users, and why."""

    def __init__(self, weights: Path, warning: Callable[[str], str]) -> None:
        self.problem = ""
        self._weights, self._warning = weights, warning

    async def _load[T](self, load: Callable[[Progress], T]) -> T:
        """Keeps trying until the model is loaded. Weights that something else has fetched end the wait."""
        backoff = Backoff(_LONGEST_RETRY_S)
        while True:
            try:
                model, self.problem = await asyncio.to_thread(load, self._show_progress), ""
                return model
            except ModelError as error:
                self.problem, was_there = self._warning(str(error)), self._weights.is_file()
                retry_s = time.monotonic() + backoff.after()
                while self._weights.is_file() == was_there and (
                    isinstance(error, hub.ChecksumError) or time.monotonic() < retry_s
                ):
                    await asyncio.sleep(REPORT_S)

    def _show_progress(self, done: int, total: int) -> None:
        share = f"{10 * (10 * done // total)}% of {total / 1e6:.0f} MB"
        self.problem = self._warning(f"its model is being fetched ({share})")


@dataclass(frozen=True, order=True, slots=True)
class _WaitingPicture:
    priority: int
    number: int
    picture: Image = field(compare=False)
    is_abandoned: Callable[[], bool] = field(compare=False)
    answer: asyncio.Future[siglip.Vector] = field(compare=False)


class VisionTower(FetchedModel):
    """Encodes pictures, the most urgent first, on up to half of the cores."""

    def __init__(self, models_dir: Path | None) -> None:
        super().__init__(hub.SIGLIP.path_in(models_dir), without_siglip)
        self.problem = without_siglip("its model is loading")
        self._models_dir = models_dir
        self._queue: asyncio.PriorityQueue[_WaitingPicture] = asyncio.PriorityQueue()
        self._waiting: Counter[int] = Counter()
        self._numbers = itertools.count()
        self._began_s: dict[int, float] = {}

    @property
    def is_stuck(self) -> bool:
        return any(time.monotonic() > began_s + STUCK_S for began_s in self._began_s.values())

    async def run(self) -> None:
        model = await self._load(lambda progress: siglip.SigLip(hub.siglip_graph(self._models_dir, progress)))
        await asyncio.gather(*(self._work(model) for _ in range(max((os.process_cpu_count() or 1) // 2, 1))))

    async def encode(self, picture: Image, priority: int, is_abandoned: Callable[[], bool]) -> siglip.Vector:
        if self.problem or self._waiting[priority] >= MAX_WAITING:
            raise ModelError(self.problem or BUSY)
        answer: asyncio.Future[siglip.Vector] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(_WaitingPicture(priority, next(self._numbers), picture, is_abandoned, answer))
        self._waiting[priority] += 1
        try:
            return await answer
        finally:
            self._waiting[priority] -= 1

    async def _work(self, model: siglip.SigLip) -> None:
        while waiting := await self._queue.get():
            if waiting.is_abandoned():
                waiting.answer.set_exception(ModelError(BUSY))
                continue
            self._began_s[waiting.number] = time.monotonic()
            waiting.answer.set_result(await asyncio.to_thread(model.encode, waiting.picture))
            del self._began_s[waiting.number]


class TextTower(FetchedModel):
    """Encodes descriptions. It is fetched and loaded when one comes, and let go of when none has for long."""

    def __init__(self, models_dir: Path | None) -> None:
        super().__init__(hub.SIGLIP_TEXT.path_in(models_dir), without_text)
        self._models_dir = models_dir
        self._model: SigLipText | None = None
        self._wanted = asyncio.Event()
        self._turns = asyncio.Semaphore(MAX_WAITING)

    async def run(self) -> None:
        while await self._wanted.wait():
            self._model = await self._load(
                lambda progress: SigLipText(*hub.siglip_text_files(self._models_dir, progress))
            )
            while self._wanted.is_set():
                self._wanted.clear()
                await asyncio.sleep(_TEXT_KEPT_S)
            self._model = None

    async def encode(self, description: str) -> siglip.Vector:
        if self._turns.locked():
            raise ModelError(BUSY)
        self._wanted.set()
        async with self._turns:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOADED_WITHIN_S):
                    while not self._model and not self.problem:
                        await asyncio.sleep(0.05)
            if not self._model:
                raise ModelError(self.problem or without_text("its model is loading"))
            return await asyncio.to_thread(self._model.encode, description)
