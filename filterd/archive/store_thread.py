"""Keeps an `ArchiveStore` on a thread of its own, so that a slow disk holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filterd.archive.store import ArchiveStore


class StoreThread:
    """A thread with its own connection to the archive, which does jobs in the order given."""

    def __init__(self, state_dir: Path) -> None:
        self._store = ArchiveStore(state_dir)
        self._thread = ThreadPoolExecutor(1, "archive")

    async def do[T](self, job: Callable[[ArchiveStore], T]) -> T:
        """Runs a job on the thread, and returns its result or raises `ArchiveError`."""

        def run() -> T:
            with self._store.reading():
                return job(self._store)

        return await asyncio.wrap_future(self._thread.submit(run))

    def close(self) -> None:
        self._thread.submit(self._store.close)
        self._thread.shutdown(wait=False)
