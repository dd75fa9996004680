"""Starts the inference process, and replaces it when it dies or hangs."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from filterd.core.network import Backoff
from filterd.inference.process.protocol import Wanted
from filterd.inference.warnings import without_siglip, without_whisper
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
        self._wanted = Wanted(False, None, None)
        self._tell: Callable[[], None] = lambda: None

    def configure(self, wanted: Wanted) -> None:
        """Starts or stops the process as need be. A change of Whisper alone does not interrupt SigLIP."""
        old, self._wanted = self._wanted, wanted
        if not (wanted.siglip or wanted.whisper) or wanted._replace(whisper=old.whisper) != old:
            self.stop()
        if self._hosting and wanted != old:
            self._tell()
        if (wanted.siglip or wanted.whisper) and not self._hosting:
            self._hosting = self._tasks.create_task(self._host())

    def stop(self) -> None:
        if self._hosting:
            self._hosting.cancel()
            self._hosting, self.problem = None, ""
            self._on_change("")

    async def _host(self) -> None:
        with socket.socket(socket.AF_UNIX) as listener:
            while not _claim(listener, self._address):
                await asyncio.sleep(_CLAIM_EVERY_S)
            backoff = Backoff(60)
            while True:
                began_s = time.monotonic()
                try:
                    cause = await self._run(listener)
                except OSError as error:
                    cause = str(error.strerror)
                without = without_siglip if self._wanted.siglip else without_whisper
                self._note(without(f"the inference process was lost ({cause})"))
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _run(self, listener: socket.socket) -> str:
        async with await ChildProcess.start(_SERVER, Limits(), [listener.fileno()]) as child:
            self._tell = lambda: child.send((listener.fileno(), self._wanted))
            self._tell()
            with suppress(TimeoutError):
                while (problem := await asyncio.wait_for(child.receive(), _SILENT_S)) is not None:
                    self._note(problem)
                return await child.stop()
        return "it hung"

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            log.info("%s", problem or ("SigLIP is ready" if self._wanted.siglip else "Whisper is ready"))
            self.problem = problem
            self._on_change(problem)


def _claim(listener: socket.socket, address: str) -> bool:
    try:
        listener.bind(address)
    except OSError:
        return False
    listener.listen()
    return True
