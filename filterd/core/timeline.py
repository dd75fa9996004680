"""Turns one stream's events into spans of genres, blocks, mutes and overrides."""

import math
import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

from filterd.core.events import (
    NOT_CONTENT,
    OVERRIDE,
    UNJUDGED,
    Event,
    Genre,
    Mute,
    Status,
    StreamEvent,
    Verdict,
)

UNKNOWN = "unknown"  # the genre of live video that was given none
CLOCK_SLACK_S = 8.0  # how far the time of a position may be out
_JOINS_S = 2.5  # a genre goes on across a gap as short as this
_GENRE_DUE_S = 10.0
_RECENT_BLOCKS = 8  # which a later one may reach back over
_CAUSE = ("policy", "score", "threshold", "label", "model", "profile")

SpanKind = Literal["genre", "block", "override", "mute"]


@dataclass(slots=True)
class TimelineSpan:
    """The time for which a genre, a block or a mute lasted, or an override let video pass.

    `name` is the genre, reason or word, and `id` that of the event that began it. A verdict's span also has
    the stream's `positions_s`, which tell its frames more exactly than the clock does.
    """

    id: str
    stream: str
    kind: SpanKind
    name: str
    start: float
    end: float
    cause: dict[str, Any] = field(default_factory=dict)
    positions_s: tuple[float, float] | None = None

    @property
    def blocks_content(self) -> bool:
        return self.kind == "block" and self.name not in NOT_CONTENT

    def holds(self, at: float, position_s: float) -> bool:
        """Returns whether it covers a position that was on at about this time. Each run begins at 0."""
        since_s, until_s = self.positions_s or (0, 0)
        return (
            since_s <= position_s < until_s and self.start - CLOCK_SLACK_S <= at <= self.end + CLOCK_SLACK_S
        )


class Timeline:
    """Turns one stream's verdicts and genres into spans, which nothing else does.

    Its methods return the spans that they changed. A verdict holds from its `since` until the next one. While
    a stream is idle or has ended, nothing is unjudged. `standing` is the span of a verdict that still holds.
    """

    def __init__(self) -> None:
        self.standing: TimelineSpan | None = None
        self._genre: TimelineSpan | None = None
        self._unknown: TimelineSpan | None = None
        self._genre_due: float | None = None  # while it is live, the time up to which genres are known
        self._ended: deque[TimelineSpan] = deque(maxlen=_RECENT_BLOCKS)
        self._paused = False
        self._restates: tuple[str, float] | None = None  # a verdict with this reason and `since` is the same

    def add(self, published: StreamEvent[Event], origin: float = 0.0) -> list[TimelineSpan]:
        """Takes the stream's next event. `origin` is the time of its position 0."""
        match event := published.event:
            case Genre():
                return self._add_genre(published, event.genre, origin + event.start, origin + event.end)
            case Verdict():
                return self._add_verdict(published, event, origin)
            case Mute():
                cause = {key: published.message[key] for key in _CAUSE if key in published.message}
                span = origin + event.start, origin + event.end
                return [TimelineSpan(published.id, published.stream, "mute", event.word, *span, cause)]
            case Status():
                return self._add_status(published.stream, event, published.time.timestamp())
        return []

    def reach(self, moment: float) -> list[TimelineSpan]:
        """Notes that the verdict still stands at this moment, and that the stream is as live as it was."""
        if self.standing:
            self.standing.end = max(self.standing.end, moment)
        return [*([self.standing] if self.standing else []), *self._no_genre_until(moment, _GENRE_DUE_S)]

    def mark(self, **facts: Any) -> list[TimelineSpan]:
        """Adds to the cause of a block that stands."""
        if not self.standing or self.standing.kind != "block" or facts.items() <= self.standing.cause.items():
            return []
        self.standing.cause = self.standing.cause | facts
        return [self.standing]

    def cut(self, moment: float) -> None:
        """Forgets all before this moment."""
        self._genre = None
        self._ended.clear()
        if self._unknown and self._genre_due is not None:
            self._await_genre(self._unknown.stream, moment)
        if self.standing:
            self.standing.start = moment

    def _add_status(self, stream: str, status: Status, moment: float) -> list[TimelineSpan]:
        self._paused = status.status in ("idle", "ended")
        if self._paused and self.standing and self.standing.name == UNJUDGED:
            self.standing = None
        if status.status == "live":
            if self._genre_due is None:
                self._await_genre(stream, moment)
            return []
        changed, self._genre_due = self._no_genre_until(moment, _GENRE_DUE_S), None
        return changed

    def _await_genre(self, stream: str, since: float) -> None:
        self._genre_due = since
        self._unknown = TimelineSpan(uuid.uuid4().hex, stream, "genre", UNKNOWN, since, since)

    def _no_genre_until(self, moment: float, least_s: float) -> list[TimelineSpan]:
        if self._unknown is None or self._genre_due is None or moment - self._genre_due <= least_s:
            return []
        self._unknown.end = moment
        return [self._unknown]

    def _add_genre(
        self, published: StreamEvent[Event], genre: str, start: float, end: float
    ) -> list[TimelineSpan]:
        changed = self._no_genre_until(start, _JOINS_S)
        if (unknown := self._unknown) and unknown.end > max(start, unknown.start):
            unknown.end = max(start, unknown.start)
            changed = [unknown]
        if self._genre_due is not None:
            self._await_genre(published.stream, end)
        if not self._genre or self._genre.name != genre or abs(start - self._genre.end) > _JOINS_S:
            self._genre = TimelineSpan(published.id, published.stream, "genre", genre, start, end)
        self._genre.end = end
        return [*changed, self._genre]

    def _add_verdict(
        self, published: StreamEvent[Event], verdict: Verdict, origin: float
    ) -> list[TimelineSpan]:
        """Ends the standing span. One that a later block reaches back over is left with no length."""
        since, decided = origin + verdict.since, origin + verdict.position
        cause = {key: published.message[key] for key in _CAUSE if key in published.message}
        if self.standing and verdict.score and self._restates == (verdict.reason, verdict.since):
            self.standing.cause = self.standing.cause | cause
            self.standing.end = max(self.standing.end, decided)
            return [self.standing]
        self._restates, blocks = (verdict.reason, verdict.since), verdict.verdict == "block"
        changed = [span for span in self._ended if blocks and span.end > max(span.start, since)]
        if self.standing:
            changed.append(self.standing)
            self._ended.append(self.standing)
        for span in changed:
            span.end = max(span.start, since)
            if span.positions_s:
                first_s, last_s = span.positions_s
                span.positions_s = first_s, min(last_s, max(first_s, verdict.since))
        self.standing = None
        if (blocks or verdict.reason in (OVERRIDE, UNJUDGED)) and not (
            self._paused and verdict.reason == UNJUDGED
        ):
            kind: SpanKind = "block" if blocks else "override"
            name = "allow" if (kind, verdict.reason) == ("override", OVERRIDE) else verdict.reason
            positions_s = verdict.since, math.inf
            self.standing = TimelineSpan(
                published.id, published.stream, kind, name, since, decided, cause, positions_s
            )
            changed.append(self.standing)
        return changed
