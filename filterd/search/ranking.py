"""Ranks the archive's shots by example, by sketch and by words.

The search by example follows "Genre-specific modeling of visual features for efficient content based video
shot classification and retrieval".
"""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from filterd.archive.history import time_of
from filterd.archive.store import ANY_BRANCH, ArchiveStore
from filterd.core.picture import Image
from filterd.search.example import ExampleQuery
from filterd.search.sketch import Sketch
from filterd.search.sketch_distance import SketchDistance
from filterd.search.vector_cache import VectorCache

MAX_RESULTS = 1000
SURE = 0.95  # branches are searched until they hold this much of the query's probability
SearchResult = dict[str, Any]


class ShotSearch:
    """Searches one archive's shots, for one thread.

    It holds in memory the descriptors that it has needed so far.
    """

    def __init__(self) -> None:
        self._branches: dict[str, VectorCache] = {}
        self._outlines = VectorCache("SELECT id, shot, outline AS data FROM outlines")
        self._scenes = VectorCache("SELECT id, shot, vector AS data FROM scenes")

    def like(
        self, store: ArchiveStore, example: ExampleQuery, limit: int, sure: float = SURE
    ) -> SearchResult:
        """Returns the shots most like an example.

        The search widens, likeliest branch first, while the classifier is unsure or too few shots have been
        seen.
        """
        query = np.frombuffer(example.likeness, np.int8).astype(np.float32)
        distance = partial(_angular_distance, query / np.linalg.norm(query))
        branches: list[str] = []
        compared: list[Image] = []
        for genre in sorted(_distinct(store, "branch"), key=lambda genre: -example.genres.get(genre, 0)):
            covered = sum(example.genres.get(branch, 0) for branch in branches)
            if covered >= sure and sum(map(len, compared)) >= limit:
                break
            branches.append(genre)
            compared += self._branch(genre).compare(store.db, distance)
        compared += self._branch(ANY_BRANCH).compare(store.db, distance)
        branches += (
            each for each in _distinct(store, "genre", f"branch = '{ANY_BRANCH}'") if each not in branches
        )
        return {"branches": branches, **_nearest(store, compared, limit)}

    def like_shot(self, store: ArchiveStore, shot: int, limit: int) -> SearchResult | None:
        """Returns the other shots most like one in the archive, or None if there is no such shot."""
        row = store.db.execute(
            "SELECT genre, confidence, likeness FROM shots WHERE id = ?", (shot,)
        ).fetchone()
        if row is None:
            return None
        found = self.like(store, ExampleQuery({row[0]: row[1]}, row[2]), limit + 1)
        return found | {"shots": [other for other in found["shots"] if other["id"] != shot][:limit]}

    def sketched(self, store: ArchiveStore, sketch: Sketch, limit: int) -> SearchResult:
        compared = self._outlines.compare(store.db, SketchDistance(sketch))
        return {"tone": sketch.tone, **_nearest(store, compared, limit)}

    def described(self, store: ArchiveStore, words: Image, limit: int) -> SearchResult:
        """Returns the shots that best fit a description, which is given as SigLIP's vector."""
        return _nearest(store, self._scenes.compare(store.db, partial(_angular_distance, words)), limit)

    def _branch(self, name: str) -> VectorCache:
        cache = VectorCache("SELECT id, id AS shot, likeness AS data FROM shots WHERE branch = ?", name)
        return self._branches.setdefault(name, cache)


def has_scenes(store: ArchiveStore) -> bool:
    """Returns whether any shot can be found by words. If none can, the text tower need not be fetched."""
    return store.db.execute("SELECT 1 FROM scenes").fetchone() is not None


def latest(store: ArchiveStore, limit: int) -> SearchResult:
    rows = store.db.execute("SELECT id FROM shots ORDER BY id DESC LIMIT ?", (limit,)).fetchall()
    return {"shots": _shots(store, ((shot, None) for (shot,) in rows))}


def _distinct(store: ArchiveStore, column: str, condition: str = "1") -> list[str]:
    """Returns a column's values but the empty one, with one seek for each: DISTINCT reads the index."""
    values, query = [""], f"SELECT min({column}) FROM shots WHERE {condition} AND {column} > ?"
    while value := store.db.execute(query, values[-1:]).fetchone()[0]:
        values.append(value)
    return values[1:]


def _angular_distance(direction: Image, rows: Image) -> Image:
    vectors = rows.view(np.int8).astype(np.float32)
    # Not a matrix product, for which BLAS would wake its threads.
    along, squares = np.einsum("ij,j->i", vectors, direction), np.einsum("ij,ij->i", vectors, vectors)
    return np.asarray(np.maximum(1 - along / np.sqrt(squares), 0))


def _nearest(store: ArchiveStore, compared: list[Image], limit: int) -> SearchResult:
    pairs = np.vstack([np.empty((0, 2)), *compared])
    if (count := len(pairs)) > limit:
        pairs = pairs[np.argpartition(pairs[:, 1], limit)[:limit]]
    ranked = ((int(shot), round(distance, 4)) for shot, distance in pairs[pairs[:, 1].argsort()].tolist())
    return {"compared": count, "shots": _shots(store, ranked)}


def _shots(store: ArchiveStore, ranked: Iterable[tuple[int, float | None]]) -> list[dict[str, Any]]:
    query = (
        "SELECT stream, from_file, at, start, end, genre, path, id IN (SELECT shot FROM pictures) "
        "FROM shots WHERE id = ?"
    )
    return [
        {
            "id": shot,
            "stream": stream,
            "file": bool(from_file),
            "time": time_of(at),
            "start": round(start, 3),
            "end": round(end, 3),
            "genre": genre,
            "path": json.loads(path),
            "picture": bool(picture),
            "distance": distance,
        }
        for shot, distance in ranked
        for stream, from_file, at, start, end, genre, path, picture in store.db.execute(query, (shot,))
    ]
