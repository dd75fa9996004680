"""Keeps descriptors in memory, as the archive gains and loses shots."""

import sqlite3
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from filterd.core.picture import Image

_BLOCK_ROWS = 512  # small enough to stay in the processor's cache while it is compared


class VectorCache:
    """A copy in memory of the descriptors that one query selects.

    `view` is a query with the columns id, shot and data. Ids only grow, and rows never change.
    """

    def __init__(self, view: str, *parameters: str) -> None:
        self._view, self._parameters = view, parameters
        self._blocks: list[tuple[NDArray[np.int64], Image]] = []  # ids with their shots, and descriptors
        self._last_id = 0

    def compare(self, db: sqlite3.Connection, distance: Callable[[Image], Image]) -> list[Image]:
        """Returns two columns, the shot and its distance, block by block.

        `distance` is given rows of bytes.
        """
        self._drop_deleted(db)
        self._add_new(db)
        return [np.column_stack([keys[:, 1], distance(rows)]) for keys, rows in self._blocks]

    def _select(self, db: sqlite3.Connection, columns: str, which: str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM ({self._view}) WHERE id {which}"
        return db.execute(query, (*self._parameters, self._last_id))

    def _drop_deleted(self, db: sqlite3.Connection) -> None:
        if self._select(db, "count(*)", "<= ?").fetchone()[0] == sum(len(keys) for keys, _ in self._blocks):
            return
        present = np.zeros(self._last_id + 1, bool)
        present[[number for (number,) in self._select(db, "id", "<= ?")]] = True
        masked = ((keys, rows, present[keys[:, 0]]) for keys, rows in self._blocks)
        self._blocks = [
            (keys, rows) if kept.all() else (keys[kept], rows[kept])
            for keys, rows, kept in masked
            if kept.any()
        ]

    def _add_new(self, db: sqlite3.Connection) -> None:
        cursor = self._select(db, "id, shot, data", "> ? ORDER BY id")
        while found := cursor.fetchmany(_BLOCK_ROWS):
            ids, shots, data = zip(*found, strict=True)
            keys = np.column_stack([ids, shots])
            rows = np.frombuffer(b"".join(data), np.uint8).reshape(len(found), -1)
            if self._blocks and len(self._blocks[-1][0]) + len(found) <= _BLOCK_ROWS:
                older_keys, older_rows = self._blocks.pop()
                keys, rows = np.vstack([older_keys, keys]), np.vstack([older_rows, rows])
            self._blocks.append((keys, rows))
            self._last_id = ids[-1]
