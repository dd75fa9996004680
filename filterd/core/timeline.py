"""Turns one stream's events into spans of genres and of blocks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, Literal

from filterd.core.events import UNJUDGED

_JOINS_S = 2.5  # a genre goes on across a gap as short as this
_CAUSE = ("policy", "score", "threshold", "label", "model")


@dataclass(slots=True)
class TimelineSpan:
    """`name` is the genre, or the block's reason. `id` is that of the event that began it."""

    id: str
    stream: str
    kind: Literal["genre", "block"]
    name: str
    start: float
    end: float
    cause: dict[str, Any] = field(default_factory=dict)


class Timeline:
    """Its methods return the spans that they began or changed. While a stream rests, nothing is unjudged."""

    def __init__(self) -> None:
        self._genre: TimelineSpan | None = None
        self._block: TimelineSpan | None = None
        self._resting = False
        self._restates: tuple[str, float] | None = None  # a verdict with this reason and `since` is the same

    def add(self, message: dict[str, Any], origin: float = 0.0) -> list[TimelineSpan]:
        """`origin` is the time of the stream's position 0."""
        match message["type"]:
            case "genre":
                return [self._add_genre(message, origin + message["start"], origin + message["end"])]
            case "verdict":
                return self._add_verdict(message, origin + message["since"], origin + message["position"])
            case "status":
                self._resting = message["status"] in ("idle", "ended")
                if self._resting and self._block and self._block.name == UNJUDGED:
                    self._block = None
        return []

    def reach(self, moment: float) -> list[TimelineSpan]:
        """The verdict still stands at this moment."""
        if self._block is None:
            return []
        self._block.end = max(self._block.end, moment)
        return [self._block]

    def cut(self, moment: float) -> None:
        """Forgets all before this moment."""
        self._genre = None
        if self._block:
            self._block.start = moment

    def _add_genre(self, message: dict[str, Any], start: float, end: float) -> TimelineSpan:
        if not self._genre or self._genre.name != message["genre"] or abs(start - self._genre.end) > _JOINS_S:
            self._genre = TimelineSpan(
                message["id"], message["stream"], "genre", message["genre"], start, end
            )
        self._genre.end = end
        return self._genre

    def _add_verdict(self, message: dict[str, Any], since: float, decided: float) -> list[TimelineSpan]:
        """A block that a later verdict reaches back over is left with no length."""
        cause = {key: message[key] for key in _CAUSE}
        if (
            (block := self._block)
            and message["score"]
            and self._restates == (message["reason"], message["since"])
        ):
            block.cause = cause
            return self.reach(decided)
        self._restates = message["reason"], message["since"]
        earlier, self._block = self._block, None
        if earlier:
            earlier.end = max(earlier.start, since)
        if message["verdict"] == "block" and not (self._resting and message["reason"] == UNJUDGED):
            self._block = TimelineSpan(
                message["id"], message["stream"], "block", message["reason"], since, decided, cause
            )
        return [span for span in (earlier, self._block) if span]


def seconds_by_day(spans: Iterable[TimelineSpan], zone: tzinfo) -> list[dict[str, Any]]:
    """How long each genre was on and each reason blocked, by stream and by the days of this zone."""
    totals: defaultdict[tuple[date, str, str, str], float] = defaultdict(float)
    for span in spans:
        start = span.start
        while start < span.end:
            day = datetime.fromtimestamp(start, zone).date()
            midnight = datetime.combine(day + timedelta(days=1), time(), zone).timestamp()
            end = min(span.end, midnight) if midnight > start else span.end
            totals[day, span.stream, span.kind, span.name] += end - start
            start = end
    return [
        {"day": day.isoformat(), "stream": stream, "kind": kind, "name": name, "seconds": round(seconds, 1)}
        for (day, stream, kind, name), seconds in sorted(totals.items())
    ]
