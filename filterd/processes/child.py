"""The daemon's hold on one of its child processes."""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from filterd.processes import pipes
from filterd.processes.limits import CHILD_ENVIRONMENT, Limits


class ChildProcess:
    """A process that runs one module's `serve`, and exchanges pickled messages with us over pipes."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout

    @classmethod
    async def start(cls, module: str, limits: Limits, descriptors: Sequence[int] = ()) -> Self:
        """Starts a child for this module, which inherits these file descriptors, or raises OSError."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "filterd.processes.child_main", module),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**CHILD_ENVIRONMENT, **os.environ},
            # Ctrl-C is for the supervisor. A child ends when its pipe closes.
            process_group=0,
            pass_fds=descriptors,
        )
        (child := cls(process)).send(limits)
        return child

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def listens(self) -> bool:
        """Whether messages can still reach it."""
        return not self._input.is_closing()

    def send(self, message: object) -> None:
        """Sends a message without waiting or failing. A child that is gone shows in `receive`."""
        if self.listens:
            self._input.write(pipes.encode(message))

    async def drain(self) -> None:
        """Waits until the child has caught up with what was sent, or is gone."""
        with suppress(ConnectionError):
            await self._input.drain()

    async def receive(self) -> Any:
        """Returns its next message, or None once it is gone."""
        return await pipes.read(self._output)

    async def finish(self) -> tuple[Any, int]:
        """Lets it work through what was sent. Returns its last word, if it has one, and its exit status."""
        self._input.close()
        return await self.receive(), await self._process.wait()

    def kill(self) -> None:
        if self._process.returncode is None:
            # Process.kill() may reap the child, and asyncio then loses its exit status.
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)

    async def stop(self) -> str:
        """Kills it if need be, and returns how it ended, in words."""
        self.kill()
        await self._process.communicate()
        code = await self._process.wait()
        return f"exit status {code}" if code >= 0 else str(signal.strsignal(-code)).lower()
