"""SQLite files that numbered migrations bring up to date when they are opened."""

import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

Migration = Callable[[sqlite3.Connection], object]

_WAIT_S = 20.0
_PRAGMAS = "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
_creating = threading.Lock()


def open_database(path: Path, migrations: Mapping[int, Migration]) -> sqlite3.Connection:
    """Opens a file in WAL mode that only its owner can read, and makes it if it is missing.

    The file's format is its `user_version`: the number of its last migration, counted from 1. Each missing
    one is applied in a transaction of its own, and must not commit. Raises `sqlite3.Error` or `OSError`.
    """
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    # Closing a file drops the locks of this process's connections to it, so there must be none yet.
    with _creating, suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    db = sqlite3.connect(path, timeout=_WAIT_S, check_same_thread=False)
    try:
        db.executescript(_PRAGMAS)
        if format_of(db, migrations) == 0:
            _start_log(db)
        while format_of(db, migrations) < len(migrations):
            with db:
                db.execute("BEGIN IMMEDIATE")
                if (done := format_of(db, migrations)) < len(migrations):  # another may have been first
                    migrations[done + 1](db)
                    db.execute(f"PRAGMA user_version = {done + 1}")
    except BaseException:
        db.close()
        raise
    return db


def format_of(db: sqlite3.Connection, migrations: Mapping[int, Migration]) -> int:
    """Returns a file's format. Raises `sqlite3.DatabaseError` if these migrations do not reach it."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= found <= len(migrations):
        raise sqlite3.DatabaseError(f"it has format {found}, and this filterd reads up to {len(migrations)}")
    return found


def sql_migration(path: Path) -> Migration:
    """Returns the migration that runs a file of SQL, in which each statement ends a line."""

    def migrate(db: sqlite3.Connection) -> None:
        statement = ""
        for line in path.read_text().splitlines(keepends=True):  # `executescript` would commit first
            if sqlite3.complete_statement(statement := statement + line):
                db.execute(statement)
                statement = ""
        db.execute(statement)

    return migrate


def _start_log(db: sqlite3.Connection) -> None:
    """Switches a new file to WAL mode, and tries again while it is busy.

    SQLite does not wait for other connections when it changes the journal's mode.
    """
    deadline_s = time.monotonic() + _WAIT_S
    while True:
        try:
            db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline_s:
                raise
            time.sleep(0.01)
