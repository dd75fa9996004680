"""Sums up a recording's events."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from filterd.core.events import UNJUDGED, Event, Genre, Shot, StreamEvent, Summary, Verdict
from filterd.core.timeline import Timeline, TimelineSpan


class ScanTally:
    """What is known so far of one recording, over all of its video tracks."""

    def __init__(self) -> None:
        self.duration_s = 0.0
        self.error: str | None = None
        self._timeline = Timeline()
        self._spans: dict[str, TimelineSpan] = {}
        self._judged_from_s = math.inf
        self._genre_seconds: defaultdict[str, float] = defaultdict(float)
        self._cuts: list[float] = []

    @property
    def spans(self) -> tuple[TimelineSpan, ...]:
        """Its genres and blocks in order, without the blocks that later verdicts replaced."""
        lasting = (span for span in self._spans.values() if span.end > span.start)
        return tuple(sorted(lasting, key=lambda span: span.start))

    def add(self, event: Event) -> None:
        self._spans |= {span.id: span for span in self._timeline.add(StreamEvent("", event))}
        match event:
            case Verdict():
                self._judged_from_s = min(self._judged_from_s, event.since)
                if event.reason == UNJUDGED and not self.error:
                    self.error = (
                        f"the model {event.model} gave no answer, or a score that is not a number"
                        if event.model
                        else f"it is damaged: pictures from {event.since:.1f} s could not be decoded"
                    )
            case Genre():
                self._genre_seconds[event.genre] += event.end - event.start
            case Shot(transition="cut" | "gradual"):
                self._cuts.append(event.start)

    def end_track(self, end_s: float) -> None:
        """Ends one video track at this position. Later events are another track's."""
        self._timeline.reach(end_s)
        self._timeline = Timeline()
        self.duration_s = max(self.duration_s, end_s)

    def fail(self, cause: str) -> None:
        self.error = cause

    def summary(self) -> Summary:
        lost_start = [(0.0, self._judged_from_s)] if self.error and 0 < self._judged_from_s < math.inf else []
        blocks = ((span.start, span.end) for span in self._spans.values() if span.kind == "block")
        blocked = _merged([*lost_start, *blocks])
        muted = _merged((span.start, span.end) for span in self._spans.values() if span.kind == "mute")
        genre = max(self._genre_seconds, key=self._genre_seconds.__getitem__, default=None)
        verdict: Literal["block", "allow"] = "block" if blocked or self.error else "allow"
        return Summary(self.duration_s, verdict, blocked, genre, tuple(self._cuts), self.error, muted)


def _merged(spans: Iterable[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)
