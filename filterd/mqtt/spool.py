"""The outbox's file. No failure of it is fatal: the outbox then lives in memory until the disk is back."""

import fcntl
import json
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filterd.core.files import replacing

log = logging.getLogger(__name__)

FORMAT = 1
_MAX_LINE = 1 << 20
_PRIVATE = 0o600
Record = dict[str, Any]


class Spool:
    """A line for each record: a CRC-32, the format's version, and JSON. Damage costs the lines that it hits.

    A record is with the kernel when `append` returns, so it outlives the process. Appends are left out while
    the file is not `current`, which only `rewrite` makes it.
    """

    def __init__(self, path: Path) -> None:
        self.current = False
        self.lines = 0
        self._path = path
        self._held = ExitStack()
        self._locked = False
        self._complaint: str | None = None

    def read(self) -> Iterator[Record]:
        """A file that is not wholly understood is kept under another name."""
        unread = 0
        try:
            self._lock()
            with self._path.open("rb") as file:
                for line in iter(partial(file.readline, _MAX_LINE), b""):
                    body = line[9:].removesuffix(b"\n")
                    if line[:9] == _checksum(body) and body.startswith(b"%d " % FORMAT):
                        yield json.loads(body.partition(b" ")[2])
                    else:
                        unread += 1
        except FileNotFoundError:
            return
        except OSError as error:
            self._fail(error)
            unread += self._locked
        if unread:
            aside = self._path.with_suffix(".unread")
            log.error(
                "%s is damaged or of another version, and events may be lost; see %s", self._path, aside
            )
            with suppress(OSError):
                self._path.replace(aside)

    def append(self, record: Record) -> None:
        if self.current:
            try:
                with open(self._path, "ab", opener=partial(os.open, mode=_PRIVATE)) as file:
                    file.write(_line(record))
                self.lines, self._complaint = self.lines + 1, None
            except OSError as error:
                self._fail(error)

    def rewrite(self, records: Iterable[Record], count: int) -> None:
        try:
            self._lock()
            if count:
                with replacing(self._path, _PRIVATE) as draft, draft.open("wb") as file:
                    file.writelines(map(_line, records))
            else:
                self._path.unlink(missing_ok=True)
        except OSError as error:
            return self._fail(error)
        self.current, self.lines = True, count

    def sync(self) -> None:
        """Against a power cut. This waits for the disk, and may be called from any thread."""
        with suppress(OSError), self._path.open("rb") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        self._held.close()
        self._locked = self.current = False

    def _lock(self) -> None:
        """A second daemon that is started by mistake must leave the first one's events alone."""
        if not self._locked:
            self._held.close()
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            lock = self._held.enter_context(self._path.with_suffix(".lock").open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._locked = True

    def _fail(self, error: OSError) -> None:
        self.current = False
        cause = "another filterd uses it" if isinstance(error, BlockingIOError) else error.strerror
        if cause != self._complaint:
            log.error("%s: %s; events that wait will not survive a restart", self._path, cause)
        self._complaint = cause


def _checksum(body: bytes) -> bytes:
    return b"%08x " % zlib.crc32(body)


def _line(record: Record) -> bytes:
    body = f"{FORMAT} {json.dumps(record)}".encode()
    return _checksum(body) + body + b"\n"
