"""Reads the past out of the archive. Times are in seconds since 1970."""

import json
import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from filterd.archive.store import FORMAT, ArchiveStore
from filterd.core.captions import caption, passing_caption
from filterd.core.events import format_time
from filterd.core.timeline import TimelineSpan

# It takes the named parameters of `Selection.parameters`.
SELECTED = """at > :start AND start < min(at, :end) AND stream = coalesce(:stream, stream)
    AND (:host IS NULL OR json_extract(cause, '$.host') = :host COLLATE NOCASE)
    AND (:user IS NULL OR coalesce(json_extract(cause, '$.user'), json_extract(cause, '$.client')) = :user
        COLLATE NOCASE)"""


@dataclass(frozen=True, slots=True)
class Selection:
    """A range of time, perhaps in the history of one `stream`, or of one `user` or `host` of the proxy."""

    start: float = -math.inf
    end: float = math.inf
    stream: str | None = None
    user: str | None = None
    host: str | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def time_of(at: float) -> str:
    return format_time(datetime.fromtimestamp(at, UTC))


def describe(span: TimelineSpan, standing: Container[str] = ()) -> dict[str, Any]:
    """Returns a span as the API gives it. It is `ongoing` if its id is among those `standing`."""
    named: dict[str, Any] = {"id": span.id, "stream": span.stream, "kind": span.kind, "name": span.name}
    if span.kind in ("block", "override"):
        named["says"] = caption(span.name) if span.kind == "block" else passing_caption(span.name)
    named |= {"start": time_of(span.start), "end": time_of(span.end)} | span.cause
    if span.id in standing:
        named.pop("ended", None)
        named["ongoing"] = True
    return named


def spans(store: ArchiveStore, selection: Selection) -> list[TimelineSpan]:
    """Returns the selected spans, cut to the period, oldest first.

    One that reaches beyond it has its true start as `began` in its cause, or its true end as `ended`.
    """
    found = spans_where(store, f"{SELECTED} ORDER BY start", selection.parameters)
    for span in found:
        if span.start < selection.start:
            span.cause["began"], span.start = time_of(span.start), selection.start
        if span.end > selection.end:
            span.cause["ended"], span.end = time_of(span.end), selection.end
    return found


def spans_where(store: ArchiveStore, condition: str, parameters: dict[str, Any]) -> list[TimelineSpan]:
    """Returns whole spans. One that was reviewed has `wrong` in its cause."""
    rows = store.db.execute(
        "SELECT id, stream, kind, name, start, at, cause, since_s, until_s, "
        f"(SELECT wrong FROM reviews WHERE reviews.id = spans.id) FROM spans WHERE {condition}",
        parameters,
    )
    return [_span(row) for row in rows]


def events(
    store: ArchiveStore, selection: Selection, kind: str | None, after: int, limit: int
) -> dict[str, Any]:
    """Returns one page of events, oldest first. `next` is the `after` of the following page."""
    rows = store.db.execute(
        "SELECT seq, body FROM events WHERE seq > ? AND at >= ? AND at < ? "
        "AND stream = coalesce(?, stream) AND type = coalesce(?, type) ORDER BY seq LIMIT ?",
        (after, selection.start, selection.end, selection.stream, kind, limit),
    ).fetchall()
    following = rows[-1][0] if len(rows) == limit else None
    return {"events": [json.loads(body) for _, body in rows], "next": following}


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


def _span(row: Sequence[Any]) -> TimelineSpan:
    span_id, stream, kind, name, start, end, cause, since_s, until_s, wrong = row
    cause = json.loads(cause) | ({} if wrong is None else {"wrong": bool(wrong)})
    return TimelineSpan(
        span_id, stream, kind, name, start, end, cause, None if since_s is None else (since_s, until_s)
    )
