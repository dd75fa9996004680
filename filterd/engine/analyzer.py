"""The one loop from decoded pictures to verdicts."""

from collections.abc import Sequence
from datetime import datetime

import av

from filterd.analysis.evidence import Output
from filterd.analysis.observations import Interest, Observation
from filterd.analysis.observer import Observer
from filterd.analysis.speech import SPEECH, Hearing
from filterd.core.events import Event
from filterd.core.picture import Picture
from filterd.engine.listener import Listener
from filterd.ingest.recent_sound import RecentSound
from filterd.ingest.source import Chunk
from filterd.policy.judge import Judge
from filterd.policy.policy import Policy

_INSTANT_S = 0.001


class Analyzer:
    """One stream's observer and its judges: pictures in, events out.

    `judge` is the judge under the stream's own policy. Each verdict among the events names its policy.
    """

    def __init__(self, observer: Observer, policy: Policy) -> None:
        self.context = observer.context
        self.judge = Judge(policy)
        self.judges = [self.judge]
        self._observer = observer
        self.listener = Listener(speech) if (speech := observer.speech) else None
        self._sound = RecentSound()
        self.context.break_signs.falls_silent = self._sound.falls_silent
        self._unbroken = False  # pictures have come since the last interruption
        self._now = datetime.min
        self._position_s = self._end_s = self._read_s = 0.0

    def add_judge(self, policy: Policy, profile: str | None = None) -> Judge:
        """Judges the stream under a further policy from the next picture on, with the same looks."""
        self.judges.append(judge := Judge(policy, profile))
        return judge

    def feed_chunk(self, chunk: Chunk, now: datetime) -> list[Event]:
        """Takes what a source gave for one packet, losses included. `now` is the time of day, for rules."""
        self._sound.add(chunk)
        if not chunk.is_video and (listener := self._wanted_listener()):
            with self.context.costs.of(SPEECH):
                listener.take(chunk)
        self.context.break_signs.cues += chunk.cues
        events = self.interrupt() if chunk.lost else []
        for picture in chunk.pictures:
            events += self.feed(picture, now)
        if chunk.packet is not None and chunk.is_video:
            self._read_s = max(self._read_s, chunk.position_s)
        return events + self.interrupt() if chunk.cut_short else events

    def feed_sound(self, frame: av.AudioFrame, position_s: float) -> Hearing | None:
        """Takes the sound that goes with pictures that have no packets. A gate needs what this returns."""
        if not (listener := self._wanted_listener()):
            return None
        with self.context.costs.of(SPEECH):
            return listener.take_frame(frame, position_s)

    def feed(self, picture: Picture, now: datetime) -> list[Event]:
        """Takes the next picture."""
        self._unbroken, self._now = True, now
        self._position_s, self._end_s = picture.position_s, picture.position_s + picture.duration_s
        observations, events = _separated(self._observer.observe(picture, self._interests))
        verdicts: list[Event] = []
        for judge in self.judges:
            verdicts += judge.weigh(picture.position_s, observations, self._observer.decided_until, now)
        return [*verdicts, *events]

    def interrupt(self) -> list[Event]:
        """Settles what came before a loss of pictures. The time until the next one is unjudged."""
        if not self._unbroken:
            return []
        events = self._settle(self._position_s + _INSTANT_S)
        return [*events, *(verdict for judge in self.judges for verdict in judge.open_gap())]

    def finish(self, lost_until_s: float = 0.0) -> list[Event]:
        """Settles the end of the video. If that was lost, it went as far as was read, or `lost_until_s`."""
        self.context.has_ended = True
        return self._settle(self._end_s if self._unbroken else max(self._end_s, self._read_s, lost_until_s))

    @property
    def _interests(self) -> frozenset[Interest]:
        return self.judge.interests.union(*(judge.interests for judge in self.judges))

    def _wanted_listener(self) -> Listener | None:
        if not any(judge.listens for judge in self.judges):
            return None
        self._observer.serve(self._interests)  # sound may come before the first picture
        return self.listener

    def _settle(self, end_s: float) -> list[Event]:
        observations, events = _separated(self._observer.finish(end_s) if self._unbroken else [])
        self._unbroken = self.context.has_ended = False
        verdicts = (each for judge in self.judges for each in judge.settle(end_s, observations, self._now))
        return [*verdicts, *events]


def _separated(outputs: Sequence[Output]) -> tuple[list[Observation], list[Event]]:
    observations = [output for output in outputs if isinstance(output, Observation)]
    return observations, [output for output in outputs if not isinstance(output, Observation)]
