"""Turns the proxy's blocks into spans. What it allows is not kept: that would be a record of browsing."""

from dataclasses import asdict, replace

from cachetools import TTLCache

from filterd.core.events import Media, StreamEvent
from filterd.core.timeline import TimelineSpan

_JOINS_S = 60.0
_LEAST_S = 0.001
_MOST_OPEN = 10_000


class ProxyHistory:
    """Joins the blocks of one client on one host, for one reason, while they follow each other closely."""

    def __init__(self) -> None:
        self._open: TTLCache[Media, TimelineSpan] = TTLCache(_MOST_OPEN, _JOINS_S)

    def add(self, published: StreamEvent[Media]) -> TimelineSpan:
        """Returns the span that this block has begun or added to. Its cause has their `count`."""
        block, at = published.event, published.time.timestamp()
        if (span := self._open.get(block)) is None:
            cause = {
                key: fact for key, fact in asdict(block).items() if fact and key not in ("verdict", "reason")
            }
            span = TimelineSpan(
                published.id,
                published.stream,
                "block",
                block.reason,
                at,
                at,
                cause | {"host": block.host, "count": 0},
            )
        counted = span.cause | {"count": span.cause["count"] + 1}
        self._open[block] = span = replace(span, end=max(at, span.start + _LEAST_S), cause=counted)
        return span

    def clear(self) -> None:
        self._open.clear()
