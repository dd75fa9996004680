"""What the archive's writer knows of one stream: its open spans, and how its positions lie on the clock."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from filterd.analysis.speech import SPEECH
from filterd.core.events import LATCHED, OVERRIDE, UNJUDGED, Event, StreamEvent, Verdict
from filterd.core.timeline import Timeline, TimelineSpan
from filterd.state.streams import StreamState

_CLOCK_SLACK_S = 2.0


class StreamHistory:
    """One stream's timelines. Its methods return the spans that they changed.

    What adults and the latch force has a timeline of its own, so that the judge's blocks are kept beneath
    it. `origin` is the time of position 0, and `forced_until_s` how far an adult's block has reached.
    """

    def __init__(self, state: StreamState) -> None:
        self.origin, self.forced_until_s = -math.inf, 0.0
        self._state = state
        self._judged, self._forced = Timeline(), Timeline()
        self._by_profile: dict[str, Timeline] = {}

    @property
    def timelines(self) -> Iterator[Timeline]:
        yield from (self._judged, self._forced, *self._by_profile.values())

    def keep_up(self) -> None:
        origin = time.time() - self._state.position_s
        if abs(origin - self.origin) > _CLOCK_SLACK_S:
            self.origin = origin
        if self._state.forced and self._state.forced.verdict == "block":
            self.forced_until_s = self._state.position_s

    def add_published(self, published: StreamEvent[Event]) -> list[TimelineSpan]:
        if not isinstance(event := published.event, Verdict):
            return self._judged.add(published, self.origin)
        if event.reason not in (OVERRIDE, LATCHED):
            published = _as_clean(published, event)
        return [*self._forced.add(published, self.origin), *self._mark_shown()]

    def add_judged(self, published: StreamEvent[Verdict]) -> list[TimelineSpan]:
        return [*self._judged.add(published, self.origin), *self._mark_shown()]

    def add_for_profile(self, profile: str, published: StreamEvent[Event]) -> list[TimelineSpan]:
        verdict = published.event
        # The stream's own span tells of what is unjudged, unless it was the profile's speech.
        if isinstance(verdict, Verdict) and verdict.reason == UNJUDGED and verdict.model != SPEECH:
            published = _as_clean(published, verdict)
        return self._by_profile.setdefault(profile, Timeline()).add(published, self.origin)

    def end_for_profile(self, profile: str) -> list[TimelineSpan]:
        timeline = self._by_profile.pop(profile, None)
        return timeline.reach(time.time()) if timeline else []

    def reach_now(self) -> list[TimelineSpan]:
        return [span for timeline in self.timelines for span in timeline.reach(time.time())]

    def _mark_shown(self) -> list[TimelineSpan]:
        """Notes on a standing block if viewers get its video all the same."""
        state = self._state
        if state.forced:
            shown = state.forced.verdict == "allow" and state.status.status == "live"
            return self._judged.mark(overridden=True) if shown else []
        return self._judged.mark(monitored=True) if state.monitored and state.status.status == "live" else []


def _as_clean(published: StreamEvent[Event], verdict: Verdict) -> StreamEvent[Event]:
    return replace(published, event=replace(verdict, verdict="allow", reason="clean"))
