"""Starts the inference process, and replaces it when it dies or hangs."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filterd.core.network import Backoff
from filterd.inference.warnings import without_siglip
from filterd.processes.child import ChildProcess
from filterd.processes.limits import Limits

log = logging.getLogger(__name__)

_SERVER = "filterd.inference.process.server"
_SILENT_S = 20.0
_CLAIM_EVERY_S = 1.0


class InferenceHost:
    """The owner of a machine's inference process.

    Of several hosts with one address, the first to bind it runs the process, and another takes over when that
    one ends. `problem` is the warning of the process that it runs, if any, and `on_change` is told of each.
    """

    def __init__(
        self, address: str, tasks: asyncio.TaskGroup, on_change: Callable[[str], None] = lambda _: None
    ) -> None:
        self.problem = ""
        self._address, self._tasks, self._on_change = address, tasks, on_change
        self._hosting: asyncio.Task[None] | None = None
        self._models_dir: Path | None = None

    def configure(self, wanted: bool, models_dir: Path | None) -> None:
        if not wanted or models_dir != self._models_dir:
            self.stop()
        if wanted and not self._hosting:
            self._hosting, self._models_dir = self._tasks.create_task(self._host(models_dir)), models_dir

    def stop(self) -> None:
        if self._hosting:
            self._hosting.cancel()
            self._hosting, self.problem = None, ""
            self._on_change("")

    async def _host(self, models_dir: Path | None) -> None:
        with socket.socket(socket.AF_UNIX) as listener:
            while not _claim(listener, self._address):
                await asyncio.sleep(_CLAIM_EVERY_S)
            backoff = Backoff(60)
            while True:
                began_s = time.monotonic()
                try:
                    cause = await self._run(listener, models_dir)
                except OSError as error:
                    cause = str(error.strerror)
                self._note(without_siglip(f"the inference process was lost ({cause})"))
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _run(self, listener: socket.socket, models_dir: Path | None) -> str:
        async with await ChildProcess.start(_SERVER, Limits(), [listener.fileno()]) as child:
            child.send((listener.fileno(), models_dir))
            with suppress(TimeoutError):
                while (problem := await asyncio.wait_for(child.receive(), _SILENT_S)) is not None:
                    self._note(problem)
                return await child.stop()
        return "it hung"

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            log.info("%s", problem or "SigLIP is ready")
            self.problem = problem
            self._on_change(problem)


def _claim(listener: socket.socket, address: str) -> bool:
    try:
        listener.bind(address)
    except OSError:
        return False
    listener.listen()
    return True
