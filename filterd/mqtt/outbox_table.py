"""The outbox's copy on the disk. No failure of it is fatal: it is written anew when the disk is back."""

import asyncio
import logging
import math
import sqlite3
import zlib
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path

from filterd.core.database import Migration, format_of, open_database
from filterd.mqtt.outbox_import import read_format_1

log = logging.getLogger(__name__)

EventQueue = deque[tuple[int, str]]  # numbers and JSON, oldest first

_TABLE = "CREATE TABLE events (worth, number, event, checksum, PRIMARY KEY (worth, number)) WITHOUT ROWID"
_MIGRATIONS: dict[int, Migration] = {1: lambda db: db.execute(_TABLE)}
_NEVER_WAIT = "PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0; PRAGMA busy_timeout = 0"
_CHECKPOINT_TRIES = 5
_MAX_LOG_PAGES = 16_000


class OutboxTable:
    """An SQLite table that follows the outbox's queues, of which there is one for each worth.

    The event loop only appends to SQLite's log, which outlives the process. A thread waits for the disk.
    """

    def __init__(self, state_dir: Path, queues: list[EventQueue]) -> None:
        self._path, self._old_path = state_dir / "outbox.sqlite", state_dir / "outbox"
        self._queues = queues
        self._thread = ThreadPoolExecutor(1, "outbox")
        self._db: sqlite3.Connection | None = None
        self._current = self._old_is_whole = False
        self._last_stored = 0
        self._complaint: str | None = None

    def read(self) -> list[str]:
        """Returns the stored events in order, with those of a file of format 1."""
        imported, self._old_is_whole = read_format_1(self._old_path)
        found: dict[int, str] = {}
        # The usual locking needs room on the disk. Reading backwards reaches what lies beyond damage.
        ways = ("NORMAL", "ASC"), ("EXCLUSIVE", "ASC"), ("EXCLUSIVE", "DESC")
        if not any(self._scan(found, *way) for way in ways):
            _set_aside(self._path)
        twice = set(imported)  # if the last start died between importing that file and removing it
        return [text for _, text in sorted(found.items()) if text not in twice] + imported

    def rewrite(self, last_number: int) -> None:
        """Writes the table anew from the queues, and waits for the disk.

        The queues may change meanwhile, and `update` then catches up.
        """
        try:
            self._disconnect()
            self._db = db = open_database(self._path, _MIGRATIONS)
            db.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_size_limit = 0")
            with db:
                db.execute("DELETE FROM events")
                for worth, queue in enumerate(self._queues):
                    _insert(db, worth, queue.copy())
            db.executescript(f"PRAGMA wal_checkpoint(TRUNCATE); {_NEVER_WAIT}")
        except (sqlite3.Error, OSError) as error:
            if type(error) is sqlite3.DatabaseError:  # its subclasses tell of the disk, not of the file
                _set_aside(self._path)
            return self._fail(error)
        self._last_stored, self._current = last_number, True
        with suppress(OSError):
            if self._old_is_whole:
                self._old_path.unlink()
            else:
                _set_aside(self._old_path)
            self._old_path.with_suffix(".lock").unlink()

    def update(self) -> None:
        """Stores what has joined the queues, and deletes what has left them."""
        if not (self._db and self._current):
            return
        try:
            with self._db as db:
                for worth, queue in enumerate(self._queues):
                    first = queue[0][0] if queue else math.inf
                    db.execute("DELETE FROM events WHERE worth = ? AND number < ?", (worth, first))
                    _insert(db, worth, takewhile(lambda row: row[0] > self._last_stored, reversed(queue)))
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # which is `sync`, and it catches up
                self._fail(error)
        else:
            self._last_stored = max([self._last_stored, *(queue[-1][0] for queue in self._queues if queue)])
            self._complaint = None

    async def sync(self, last_number: int) -> None:
        """Moves the log into the file, and empties it, since it still holds the confirmed events."""
        run = asyncio.get_running_loop().run_in_executor
        if not self._current:
            await run(self._thread, self.rewrite, last_number)
        self.update()
        if not (self._db and self._current):
            return
        try:
            for _ in range(_CHECKPOINT_TRIES):
                changes = self._db.total_changes
                _, pages, moved = await run(self._thread, self._checkpoint, "PASSIVE")
                if changes == self._db.total_changes and moved == pages:
                    if pages:  # all are on the disk, so this only truncates
                        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                    return
            if pages > _MAX_LOG_PAGES:  # a last resort: while it lasts, new events are in memory alone
                await run(self._thread, self._checkpoint, "TRUNCATE")
                self.update()
        except sqlite3.Error as error:
            self._fail(error)

    async def close(self) -> None:
        self._current = False
        await asyncio.wrap_future(self._thread.submit(self._disconnect))

    def _scan(self, found: dict[int, str], locking: str, order: str) -> bool:
        """Adds the events that it can read, and tells whether that was all."""
        query = f"SELECT number, event, checksum FROM events ORDER BY worth {order}, number {order}"
        with suppress(sqlite3.Error), closing(self._connect()) as db:
            # Without `writable_schema`, none of a file that is cut short can be read.
            db.executescript(f"PRAGMA locking_mode = {locking}; PRAGMA writable_schema = ON")
            whole = True
            for number, text, checksum in db.execute(query) if format_of(db, _MIGRATIONS) else ():
                if checksum == _checksum(number, text):
                    found[number] = text
                else:
                    whole = False
            return whole and db.execute("PRAGMA quick_check").fetchone() == ("ok",)
        return False

    def _checkpoint(self, mode: str) -> list[int]:
        with closing(self._connect()) as db:
            return list(db.execute(f"PRAGMA wal_checkpoint({mode})").fetchone())

    def _connect(self) -> sqlite3.Connection:
        """Opens the file. Unlike `open_database`, it neither makes a missing file nor migrates one."""
        db = sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=rw", timeout=1, uri=True)
        db.text_factory = lambda text: text.decode(errors="replace")
        return db

    def _disconnect(self) -> None:
        self._current = False
        if db := self._db:
            self._db = None
            with closing(db), suppress(sqlite3.Error):
                db.execute("PRAGMA synchronous = NORMAL")  # closing moves the log into the file

    def _fail(self, error: Exception) -> None:
        self._current = False
        if (cause := str(getattr(error, "strerror", error))) != self._complaint:
            log.error("%s: %s; events that wait will not survive a restart", self._path, cause)
        self._complaint = cause


def _insert(db: sqlite3.Connection, worth: int, events: Iterable[tuple[int, str]]) -> None:
    rows = ((worth, number, text, _checksum(number, text)) for number, text in events)
    db.executemany("REPLACE INTO events VALUES (?, ?, ?, ?)", rows)


def _checksum(number: int, text: str) -> int:
    """Returns a row's CRC-32. SQLite does not notice a changed byte, which could undo a block."""
    return zlib.crc32(f"{number} {text}".encode())


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"{path.name}.unread")
    with suppress(OSError):
        path.replace(aside)
        log.error("%s is damaged or of another version, and events may be lost; see %s", path, aside)
        Path(f"{path}-wal").replace(f"{aside}-wal")
