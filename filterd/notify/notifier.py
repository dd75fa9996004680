"""Delivers the digest's messages to each address, and keeps them for one that is down."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, SecretStr, ValidationError

from filterd.core.files import replacing
from filterd.core.network import Backoff
from filterd.notify.digest import ALARM_GAPS_S, Digest
from filterd.notify.news import NewsFinder
from filterd.notify.sending import send
from filterd.processes.job_process import JobProcess, JobProcessError
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)

MOST_WAITING = 200  # lines, for each address
_LINES_IN_A_MESSAGE = 25
_TICK_S = 0.5
_SEND_S = 60.0
_LAST_SEND_S = 8.0
_LONGEST_RETRY_S = 30.0
_NICENESS = 10


class _Unsent(BaseModel):
    """The content of `notifications.json`: the lines that wait, under the checksum of their address.

    If `running` is still set at a start, the daemon did not stop by itself.
    """

    format: Literal[1] = 1
    running: bool = False
    lines: dict[str, list[str]] = {}


class Notifier:
    """Sends notifications from child processes, so that no slow server delays filtering."""

    def __init__(self, addresses: Sequence[SecretStr], state_dir: Path, states: StreamStates) -> None:
        self._digest = Digest()
        self.news = NewsFinder(states, self._digest)
        self._path = state_dir / "notifications.json"
        self._unsent = _Unsent()
        try:
            self._unsent = _Unsent.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            pass
        except OSError, ValidationError:
            log.warning("%s cannot be read, so the notifications that waited in it are lost", self._path)
        self._saved = self._unsent.model_dump_json()
        self._deliveries: dict[str, asyncio.Task[None]] = {}
        self._failing: set[str] = set()
        self._addresses: dict[str, SecretStr] = {}
        if self._unsent.running:
            self._digest.add(
                "filterd",
                "filterd was down after a failure, and runs again",
                ALARM_GAPS_S,
                time.monotonic(),
            )
        self.reconfigure(addresses)

    @property
    def warnings(self) -> list[str]:
        failing = (self._name_of(key) for key in self._addresses if key in self._failing)
        return [f"notifications cannot be sent to {name}, and are waiting" for name in failing]

    def reconfigure(self, addresses: Sequence[SecretStr]) -> None:
        self._addresses = {
            sha256(each.get_secret_value().encode()).hexdigest()[:8]: each for each in addresses
        }
        self._unsent.lines = {key: self._unsent.lines.get(key, []) for key in self._addresses}
        self._unsent.running = bool(addresses)
        for key in self._deliveries.keys() - self._addresses.keys():
            self._deliveries[key].cancel()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Runs the notifier. Its tasks are in no task group, so that they cannot end the daemon.

        A daemon that fails sends nothing, since it may be started over and over. It tells once it runs again.
        """
        ticking = asyncio.create_task(self._keep_ticking())
        try:
            yield
            self._unsent.running = False
            self._queue([*self._digest.take(math.inf), "filterd has been stopped"])
            if self._deliveries:
                await asyncio.wait(self._deliveries.values(), timeout=_LAST_SEND_S)
        finally:
            for task in (ticking, *self._deliveries.values()):
                task.cancel()
            await asyncio.wait([ticking, *self._deliveries.values()])
            self._save(self._unsent.model_dump_json())

    async def _keep_ticking(self) -> None:
        while True:
            if (text := self._unsent.model_dump_json()) != self._saved:
                await asyncio.to_thread(self._save, text)
            await asyncio.sleep(_TICK_S)
            if self._addresses:
                self.news.check_streams(_TICK_S)
            self._queue(self._digest.take(time.monotonic()))

    def _queue(self, lines: list[str]) -> None:
        stamp = f"{datetime.now().astimezone():%a %H:%M %Z}"
        self._deliveries = {key: task for key, task in self._deliveries.items() if not task.done()}
        for key, waiting in self._unsent.lines.items():
            waiting += [f"{stamp}  {line}" for line in lines][: MOST_WAITING - len(waiting)]
            if waiting and key not in self._deliveries:
                self._deliveries[key] = asyncio.create_task(self._deliver(key, waiting))

    async def _deliver(self, key: str, waiting: list[str]) -> None:
        backoff = Backoff(_LONGEST_RETRY_S)
        async with JobProcess(_NICENESS) as process:
            while lines := waiting.copy():
                sent = False
                with suppress(JobProcessError, TimeoutError):
                    sent = await process.run(partial(send, self._addresses[key], _body(lines)), _SEND_S)
                if sent:
                    del waiting[: len(lines)]
                    self._failing.discard(key)
                    continue
                if key not in self._failing:
                    self._failing.add(key)
                    log.warning(
                        "notifications cannot be sent to %s; filterd keeps trying", self._name_of(key)
                    )
                await asyncio.sleep(1 + backoff.after())

    def _name_of(self, key: str) -> str:
        """Returns words for an address, any part of which may be secret."""
        return f"address {list(self._addresses).index(key) + 1} of `notify`"

    def _save(self, text: str) -> None:
        if text != self._saved:
            self._saved = text
            try:
                with replacing(self._path, 0o600) as draft:
                    draft.write_text(text)
            except OSError as error:
                log.error(
                    "%s: %s; notifications that wait will not survive a restart", self._path, error.strerror
                )


def _body(lines: list[str]) -> str:
    if (more := len(lines) - _LINES_IN_A_MESSAGE) <= 0:
        return "\n".join(lines)
    return "\n".join(
        [*lines[:_LINES_IN_A_MESSAGE], f"There is more ({more} lines or over). See the dashboard."]
    )
