"""The file of pardons. It is apart from the archive, so that they neither expire nor go with a history."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from filterd.analysis.pardons import Pardon
from filterd.core.database import Migration, open_database
from filterd.core.errors import FilterdError
from filterd.features.fingerprint import FINGERPRINT

FILE_NAME = "pardons.sqlite"
_TABLE = """CREATE TABLE pardons (
    id TEXT PRIMARY KEY, about TEXT NOT NULL, lifts TEXT NOT NULL, frames BLOB NOT NULL
)"""
_MIGRATIONS: dict[int, Migration] = {1: lambda db: db.execute(_TABLE)}


class PardonError(FilterdError):
    """The error for pardons that cannot be read or kept."""


class PardonStore:
    """The pardons of one `state_dir`, each with what the API tells `about` it."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME

    def load(self) -> list[tuple[Pardon, dict[str, Any]]]:
        if not self._path.exists():
            return []
        with self._opened() as db:
            rows = db.execute("SELECT id, about, lifts, frames FROM pardons ORDER BY rowid")
            return [
                (
                    Pardon(id, frozenset(json.loads(lifts)), np.frombuffer(frames, FINGERPRINT)),
                    json.loads(about),
                )
                for id, about, lifts, frames in rows
            ]

    def put(self, pardon: Pardon, about: dict[str, Any]) -> None:
        row = pardon.id, json.dumps(about), json.dumps(sorted(pardon.lifts)), pardon.frames.tobytes()
        with self._opened() as db:
            db.execute("REPLACE INTO pardons VALUES (?, ?, ?, ?)", row)

    def delete(self, pardon_id: str) -> None:
        with self._opened() as db:
            db.execute("DELETE FROM pardons WHERE id = ?", (pardon_id,))

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(open_database(self._path, _MIGRATIONS)) as db, db:
                yield db
        except (sqlite3.Error, OSError, ValueError) as error:
            raise PardonError(f"{self._path}: {getattr(error, 'strerror', error)}") from None
