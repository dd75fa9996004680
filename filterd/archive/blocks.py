"""Reads blocks out of the archive: their list, and all that is kept about one."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from filterd.archive.history import SELECTED, Selection, spans_where
from filterd.archive.store import ArchiveStore
from filterd.core.events import NOT_CONTENT, UNJUDGED
from filterd.core.timeline import CLOCK_SLACK_S, UNKNOWN, TimelineSpan
from filterd.features.fingerprint import FINGERPRINT, Fingerprints

_CONTEXT_S = 15.0  # shown on both sides of a block
_LONGEST_EXPLAINED_S = 300.0
_BY_PROXY = "json_extract(cause, '$.host') IS NOT NULL"


@dataclass(frozen=True, slots=True)
class BlockFilter:
    """Which blocks to list: perhaps only those that wait for a review, and perhaps not those by genre."""

    unreviewed: bool = False
    genres: bool = True

    @property
    def condition(self) -> str:
        """The condition in SQL. A stream's time without a verdict is no block that anybody looks for."""
        terms = [SELECTED, "kind = 'block'", f"(name != '{UNJUDGED}' OR {_BY_PROXY})"]
        if self.unreviewed:
            terms += [f"name NOT IN {NOT_CONTENT}", f"NOT {_BY_PROXY}", "id NOT IN (SELECT id FROM reviews)"]
        if not self.genres:
            terms.append("name NOT LIKE 'genre:%'")
        return " AND ".join(terms)


def newest(
    store: ArchiveStore, selection: Selection, wanted: BlockFilter, offset: int, limit: int
) -> tuple[list[TimelineSpan], int]:
    """Returns a page of whole blocks, the newest first, and how many there are in all."""
    parameters = selection.parameters
    [total] = store.db.execute(f"SELECT count(*) FROM spans WHERE {wanted.condition}", parameters).fetchone()
    page = f"{wanted.condition} ORDER BY start DESC, id LIMIT :limit OFFSET :offset"
    return spans_where(store, page, parameters | {"limit": limit, "offset": offset}), total


def find(store: ArchiveStore, verdict_id: str) -> TimelineSpan | None:
    """Returns the block that a verdict began, or that it announced again, or that took its place."""
    found = spans_where(store, "id = :id AND kind = 'block'", {"id": verdict_id})
    if found and (found[0].end > found[0].start or not found[0].positions_s):
        return found[0]
    query = "SELECT stream, at, body FROM events WHERE type = 'verdict' AND json_extract(body, '$.id') = ?"
    if found and found[0].positions_s:
        stream, at, since_s, profile = (
            found[0].stream,
            found[0].start,
            found[0].positions_s[0],
            found[0].cause.get("profile"),
        )
    elif (row := store.db.execute(query, (verdict_id,)).fetchone()) and (event := json.loads(row[2]))[
        "verdict"
    ] == "block":
        stream, at, since_s, profile = row[0], row[1], event["since"], None
    else:
        return None
    near = _content_blocks(store, Selection(at - CLOCK_SLACK_S, at + CLOCK_SLACK_S, stream))
    # An event's position is rounded.
    same = (each for each in near if each.holds(at, since_s + 0.001) and each.cause.get("profile") == profile)
    return next(same, found[0] if found else None)


def around(store: ArchiveStore, block: TimelineSpan) -> list[TimelineSpan]:
    """Returns the stream's other blocks for content, at about the same time."""
    selection = Selection(block.start - CLOCK_SLACK_S, block.end + CLOCK_SLACK_S, block.stream)
    return [each for each in _content_blocks(store, selection) if each.id != block.id]


def fingerprints(store: ArchiveStore, block: TimelineSpan) -> Fingerprints:
    """Returns those of a block and of the seconds around it, as they were recorded."""
    query = "SELECT frames FROM fingerprints WHERE at BETWEEN ? AND ? AND stream = ? ORDER BY rowid"
    rows = store.db.execute(query, _near(block))
    return np.frombuffer(b"".join(frames for (frames,) in rows), FINGERPRINT)


def what_was_on(store: ArchiveStore, block: TimelineSpan) -> dict[str, Any]:
    """Returns the `genre` that was on for most of a block, and the everyday words that it `looks_like`."""
    seconds: Counter[str] = Counter()
    selection = Selection(block.start, min(block.end, block.start + _LONGEST_EXPLAINED_S), block.stream)
    for span in spans_where(
        store, f"{SELECTED} AND kind = 'genre' AND name != '{UNKNOWN}'", selection.parameters
    ):
        seconds[span.name] += round(1000 * (min(span.end, block.end) - max(span.start, block.start)))
    query = (
        "SELECT at, position_s, words FROM descriptions WHERE at BETWEEN ? AND ? AND stream = ? ORDER BY at"
    )
    words = (
        words
        for at, position_s, words in store.db.execute(query, _near(block))
        if block.holds(at, position_s)
    )
    return {
        "genre": max(seconds, key=seconds.__getitem__, default=None),
        "looks_like": json.loads(next(words, "[]")),
    }


def measurements(store: ArchiveStore, block: TimelineSpan) -> dict[str, Any]:
    """Returns what was measured around a block. Each `offset` is in seconds from the block's start."""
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
        "looks": [dict(zip(("offset", "score", "label", "skin"), look, strict=True)) for look in looks],
        "episodes": found["episode"],
        "genres": found["genre"],
    }


def _near(block: TimelineSpan) -> tuple[float, float, str]:
    return (
        block.start - CLOCK_SLACK_S,
        min(block.end, block.start + _LONGEST_EXPLAINED_S) + CLOCK_SLACK_S,
        block.stream,
    )


def _content_blocks(store: ArchiveStore, selection: Selection) -> list[TimelineSpan]:
    return [span for span in spans_where(store, SELECTED, selection.parameters) if span.blocks_content]
