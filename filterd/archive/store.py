"""The archive's file: opening it, adding to it, and deleting from it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filterd.archive.migrations import MIGRATIONS
from filterd.archive.recorder import AllowedShot, LookRecord
from filterd.classify.ad_breaks import COMMERCIAL
from filterd.config import ArchiveSettings
from filterd.core.database import open_database
from filterd.core.errors import FilterdError
from filterd.core.timeline import TimelineSpan

FORMAT = max(MIGRATIONS)
FILE_NAME = "archive.sqlite"
DAY_S = 86_400
ANY_BRANCH = ""
_DATED = ("events", "looks", "spans", "shots", "reviews", "fingerprints", "descriptions")
_FINGERPRINTS_SHARE = 0.1  # of the room
_TRIM_STEP = 0.02  # of the time that the archive covers
_MAX_LOG_BYTES = 4 << 20


class ArchiveError(FilterdError):
    """The error for an archive that cannot be read or written."""


class ArchiveStore:
    """A connection to the archive, for one thread. All use of it belongs within `reading` or `writing`."""

    db: sqlite3.Connection

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self._open = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Opens the file if need be, and turns its errors into `ArchiveError`.

        After an error the file is opened afresh.
        """
        try:
            if not self._open:
                self.db, self._open = open_database(self.path, MIGRATIONS), True
                self.db.execute(f"PRAGMA journal_size_limit = {_MAX_LOG_BYTES}")
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise ArchiveError(f"{self.path}: {getattr(error, 'strerror', error)}") from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Makes a transaction: all that is done within it is stored, or nothing."""
        with self.reading(), self.db:
            yield

    def close(self) -> None:
        if self._open:
            self._open = False
            self.db.close()

    @property
    def size_bytes(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_page_size,"
        return int(self.db.execute(f"{query} pragma_freelist_count").fetchone()[0])

    def add_event(self, at: float, message: dict[str, Any]) -> None:
        row = message["stream"], at, message["type"], json.dumps(message, separators=(",", ":"))
        self.db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row)

    def add_looks(self, stream: str, origin: float, looks: Iterable[LookRecord]) -> None:
        rows = ((stream, origin + look.position_s, look.score, look.label, look.skin) for look in looks)
        self.db.executemany("INSERT INTO looks VALUES (?, ?, ?, ?, ?)", rows)

    def put_span(self, span: TimelineSpan) -> None:
        row = span.id, span.stream, span.kind, span.name, span.start, span.end, json.dumps(span.cause)
        self.db.execute(
            f"REPLACE INTO spans VALUES (?{', ?' * 8})", (*row, *(span.positions_s or (None, None)))
        )
        self.db.execute("UPDATE reviews SET at = ? WHERE id = ?", (span.end, span.id))

    def put_review(self, block: TimelineSpan, wrong: bool) -> None:
        self.db.execute(
            "REPLACE INTO reviews VALUES (?, ?, ?, ?)", (block.id, block.stream, block.end, wrong)
        )

    def add_fingerprints(self, stream: str, at: float, frames: bytes, by_genre: bool) -> None:
        self.db.execute("INSERT INTO fingerprints VALUES (?, ?, ?, ?)", (stream, at, by_genre, frames))

    def add_description(self, stream: str, at: float, position_s: float, words: Iterable[str]) -> None:
        row = stream, at, position_s, json.dumps(list(words))
        self.db.execute("INSERT INTO descriptions VALUES (?, ?, ?, ?)", row)

    def add_shot(self, stream: str, at: float, shot: AllowedShot, from_file: bool = False) -> None:
        place = stream, at, from_file, shot.start_s, shot.end_s
        branch = ANY_BRANCH if shot.genre == COMMERCIAL else shot.genre  # an advert can show anything
        row = *place, shot.genre, json.dumps(shot.path), shot.confidence, shot.likeness, branch
        number = self.db.execute(f"INSERT INTO shots VALUES (NULL{', ?' * len(row)})", row).lastrowid
        if shot.scene:
            self.db.execute("INSERT INTO scenes VALUES (NULL, ?, ?)", (number, shot.scene))
        if shot.jpeg:
            self.db.execute("INSERT INTO pictures VALUES (?, ?, ?)", (number, at, shot.jpeg))

    def add_outline(self, stream: str, at: float, start_s: float, outline: bytes) -> None:
        """Stores a shot's outline, unless the shot has been deleted meanwhile."""
        self.db.execute(
            "REPLACE INTO outlines SELECT NULL, id, ? FROM shots WHERE stream = ? AND at = ? AND start = ?",
            (outline, stream, at, start_s),
        )

    def forget(self, stream: str) -> int:
        """Deletes a stream's rows, and returns their number. `scrub` then takes them off the disk."""
        return sum(self.db.execute(f"DELETE FROM {t} WHERE stream = ?", (stream,)).rowcount for t in _DATED)

    def prune(self, settings: ArchiveSettings, now: float) -> bool:
        """Deletes what is too old, then the oldest until the rest fits. Returns whether it did not fit.

        Shots of indexed files do not grow too old; their pictures do.
        """
        with self.writing():
            self.db.execute("DELETE FROM pictures WHERE at < ?", (now - settings.picture_days * DAY_S,))
            self._delete_until(now - settings.days * DAY_S, files=False)
            self.db.execute(
                "DELETE FROM fingerprints WHERE rowid IN (SELECT row FROM (SELECT rowid AS row, "
                "sum(length(frames)) OVER (ORDER BY by_genre, at DESC) AS kept FROM fingerprints) "
                "WHERE kept > ?)",
                (_FINGERPRINTS_SHARE * settings.max_mb * 1e6,),
            )
        trimmed = False
        while self._trim(settings.max_mb * 1e6, now):
            trimmed = True
        self.scrub()
        return trimmed

    def scrub(self) -> None:
        """Gives free pages back, and empties the log, which still holds what was deleted."""
        with self.reading():
            self.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def _trim(self, max_bytes: float, now: float) -> bool:
        with self.writing():
            firsts = (self.db.execute(f"SELECT min(at) FROM {table}").fetchone()[0] for table in _DATED)
            oldest = min((at for at in firsts if at is not None), default=None)
            if oldest is None or self.size_bytes <= max_bytes:
                return False
            self._delete_until(oldest + _TRIM_STEP * max(now - oldest, 0), files=True)
            return True

    def _delete_until(self, at: float, files: bool) -> None:
        for table in _DATED:
            spared = " AND NOT from_file" if table == "shots" and not files else ""
            self.db.execute(f"DELETE FROM {table} WHERE at <= ?{spared}", (at,))
