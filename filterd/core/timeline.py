"""Turns one stream's events into spans of genres and of blocks."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, Literal

from filterd.core.events import UNJUDGED, Event, Genre, Status, StreamEvent, Verdict

_JOINS_S = 2.5  # a genre goes on across a gap as short as this
_RECENT_BLOCKS = 8  # which a later one may reach back over
_CAUSE = ("policy", "score", "threshold", "label", "model", "profile")


@dataclass(slots=True)
class TimelineSpan:
    """The time for which a genre or a block lasted.

    `name` is the genre or the reason, and `id` that of the event that began it.
    """

    id: str
    stream: str
    kind: Literal["genre", "block"]
    name: str
    start: float
    end: float
    cause: dict[str, Any] = field(default_factory=dict)


class Timeline:
    """Turns one stream's verdicts and genres into spans, which nothing else does.

    Its methods return the spans that they changed. A verdict holds from its `since` until the next one. While
    a stream is idle or has ended, nothing is unjudged.
    """

    def __init__(self) -> None:
        self._genre: TimelineSpan | None = None
        self._block: TimelineSpan | None = None
        self._ended: deque[TimelineSpan] = deque(maxlen=_RECENT_BLOCKS)
        self._paused = False
        self._restates: tuple[str, float] | None = None  # a verdict with this reason and `since` is the same

    def add(self, published: StreamEvent[Event], origin: float = 0.0) -> list[TimelineSpan]:
        """Takes the stream's next event. `origin` is the time of its position 0."""
        match event := published.event:
            case Genre():
                return [self._add_genre(published, event.genre, origin + event.start, origin + event.end)]
            case Verdict():
                return self._add_verdict(published, event, origin + event.since, origin + event.position)
            case Status():
                self._paused = event.status in ("idle", "ended")
                if self._paused and self._block and self._block.name == UNJUDGED:
                    self._block = None
        return []

    def reach(self, moment: float) -> list[TimelineSpan]:
        """Notes that the verdict still stands at this moment."""
        if self._block is None:
            return []
        self._block.end = max(self._block.end, moment)
        return [self._block]

    def cut(self, moment: float) -> None:
        """Forgets all before this moment."""
        self._genre = None
        self._ended.clear()
        if self._block:
            self._block.start = moment

    def _add_genre(self, published: StreamEvent[Event], genre: str, start: float, end: float) -> TimelineSpan:
        if not self._genre or self._genre.name != genre or abs(start - self._genre.end) > _JOINS_S:
            self._genre = TimelineSpan(published.id, published.stream, "genre", genre, start, end)
        self._genre.end = end
        return self._genre

    def _add_verdict(
        self, published: StreamEvent[Event], verdict: Verdict, since: float, decided: float
    ) -> list[TimelineSpan]:
        """Ends the standing block. One that a later block reaches back over is left with no length."""
        cause = {key: published.message[key] for key in _CAUSE if key in published.message}
        if self._block and verdict.score and self._restates == (verdict.reason, verdict.since):
            self._block.cause = cause
            return self.reach(decided)
        self._restates, blocks = (verdict.reason, verdict.since), verdict.verdict == "block"
        changed = [span for span in self._ended if blocks and span.end > max(span.start, since)]
        if self._block:
            changed.append(self._block)
            self._ended.append(self._block)
        for span in changed:
            span.end = max(span.start, since)
        self._block = None
        if blocks and not (self._paused and verdict.reason == UNJUDGED):
            self._block = TimelineSpan(
                published.id, published.stream, "block", verdict.reason, since, decided, cause
            )
            changed.append(self._block)
        return changed


def seconds_by_day(spans: Iterable[TimelineSpan], zone: tzinfo) -> list[dict[str, Any]]:
    """Returns how long each genre was on and each reason blocked, by stream and by this zone's days."""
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
