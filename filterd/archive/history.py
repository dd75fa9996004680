"""Reads the past out of the archive. Times are in seconds since 1970."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from filterd.archive.store import FORMAT, ArchiveStore
from filterd.core.captions import caption
from filterd.core.events import format_time
from filterd.core.timeline import TimelineSpan

_CONTEXT_S = 15.0  # shown on both sides of a block
_LONGEST_EXPLAINED_S = 300.0


@dataclass(frozen=True, slots=True)
class Period:
    """A range of time in the history of one `stream`, or without a name of all streams."""

    start: float
    end: float
    stream: str | None = None


def time_of(at: float) -> str:
    return format_time(datetime.fromtimestamp(at, UTC))


def describe(span: TimelineSpan) -> dict[str, Any]:
    """Returns a span as the API gives it."""
    named = {"id": span.id, "stream": span.stream, "kind": span.kind, "name": span.name}
    named |= {"says": caption(span.name)} if span.kind == "block" else {}
    return named | {"start": time_of(span.start), "end": time_of(span.end)} | span.cause


def spans(store: ArchiveStore, period: Period) -> list[TimelineSpan]:
    """Returns the genres and blocks of a period, cut to it, oldest first."""
    rows = store.db.execute(
        "SELECT id, stream, kind, name, max(start, ?1) AS first, min(at, ?2), cause FROM spans "
        "WHERE at > ?1 AND start < min(at, ?2) AND stream = coalesce(?3, stream) ORDER BY first",
        (period.start, period.end, period.stream),
    )
    return [_span(row) for row in rows]


def events(store: ArchiveStore, period: Period, kind: str | None, after: int, limit: int) -> dict[str, Any]:
    """Returns one page of events, oldest first. `next` is the `after` of the following page."""
    rows = store.db.execute(
        "SELECT seq, body FROM events WHERE seq > ? AND at >= ? AND at < ? "
        "AND stream = coalesce(?, stream) AND type = coalesce(?, type) ORDER BY seq LIMIT ?",
        (after, period.start, period.end, period.stream, kind, limit),
    ).fetchall()
    following = rows[-1][0] if len(rows) == limit else None
    return {"events": [json.loads(body) for _, body in rows], "next": following}


def why(store: ArchiveStore, block_id: str) -> dict[str, Any] | None:
    """Returns a block, and what was measured around it.

    Each `offset` is in seconds from the block's start.
    """
    query = "SELECT id, stream, kind, name, start, at, cause FROM spans WHERE id = ? AND kind = 'block'"
    if not (row := store.db.execute(query, (block_id,)).fetchone()):
        return None
    block = _span(row)
    first, last = block.start - _CONTEXT_S, min(block.end, block.start + _LONGEST_EXPLAINED_S) + _CONTEXT_S
    looks = store.db.execute(
        "SELECT round(at - ?, 3), round(score, 4), label, round(skin, 4) FROM looks "
        "WHERE at BETWEEN ? AND ? AND stream = ? ORDER BY at",
        (block.start, first, last, block.stream),
    )
    stretches = store.db.execute(
        "SELECT at, type, body FROM events WHERE at BETWEEN ? AND ? AND +stream = ? "
        "AND type IN ('episode', 'genre') ORDER BY at",
        (first, last, block.stream),
    )
    found: dict[str, list[dict[str, Any]]] = {"episode": [], "genre": []}
    for at, kind, body in stretches:
        found[kind].append(json.loads(body) | {"offset": round(at - block.start, 3)})
    return {
        "block": describe(block),
        "looks": [dict(zip(("offset", "score", "label", "skin"), look, strict=True)) for look in looks],
        "episodes": found["episode"],
        "genres": found["genre"],
    }


def contents(store: ArchiveStore) -> dict[str, Any]:
    """Returns the archive's format and size, and the streams that there are to search or to delete."""
    rows = store.db.execute(
        "SELECT stream, max(from_file), sum(shots) FROM ("
        "SELECT stream, max(from_file) AS from_file, count(*) AS shots FROM shots GROUP BY stream "
        "UNION ALL SELECT DISTINCT stream, 0, 0 FROM spans) GROUP BY stream"
    )
    streams = [{"stream": name, "file": bool(file), "shots": shots} for name, file, shots in rows]
    return {"format": FORMAT, "bytes": store.size_bytes, "streams": streams}


def picture(store: ArchiveStore, shot: int) -> bytes | None:
    """Returns a shot's JPEG, if one is kept."""
    row = store.db.execute("SELECT jpeg FROM pictures WHERE shot = ?", (shot,)).fetchone()
    return row[0] if row else None


def _span(row: tuple[str, str, Any, str, float, float, str]) -> TimelineSpan:
    return TimelineSpan(*row[:6], json.loads(row[6]))
