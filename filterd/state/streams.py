"""The present state of every stream. All of a stream's events pass through here on their way to the bus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from filterd.core.events import UNJUDGED, Event, Status, StreamEvent, Verdict
from filterd.state.bus import EventBus
from filterd.state.usage import StreamHealth

STATE_TYPES = ("verdict", "genre", "status")
_CONNECTING = Status("connecting")


class ForcedVerdict(NamedTuple):
    """A verdict that an override or a latch puts in place of the judge's."""

    verdict: Literal["block", "allow"]
    reason: str


@dataclass(slots=True)
class StreamState:
    """What is known of one stream.

    `judged` is its judge's last verdict, `unforced` the one that would stand but for an override or the
    latch, and `announced` the last that was published. `latest` holds the last event of each of
    `STATE_TYPES`. All evidence has decided up to `judged_s`. `finite` tells a film from a live source, once
    that is known. A stream that is `monitored` is shown whatever its verdict.
    """

    policy: str
    unjudged: Literal["block", "allow"]
    status: Status
    position_s: float = 0.0
    judged_s: float = 0.0
    health: StreamHealth = field(default_factory=StreamHealth)
    finite: bool | None = None
    monitored: bool = False
    judged: Verdict | None = None
    unforced: Verdict | None = None
    forced: ForcedVerdict | None = None
    announced: Verdict | None = None
    latest: dict[str, StreamEvent[Event]] = field(default_factory=dict)


class StreamStates:
    """The state of every stream. It fails closed: a judge's verdict stands only while its stream is live."""

    def __init__(self, bus: EventBus) -> None:
        self.streams: dict[str, StreamState] = {}
        self.bus = bus
        # Each is given a name, and adds that stream if it has one so called.
        self.directories: list[Callable[[str], bool]] = []
        # Each is given the unforced verdicts, published or not, and may not wait.
        self.judged_listeners: list[Callable[[StreamEvent[Verdict]], None]] = []

    def add(
        self, name: str, policy: str, unjudged: Literal["block", "allow"], status: Status = _CONNECTING
    ) -> None:
        self.streams[name] = StreamState(policy, unjudged, status)
        self.publish(name, status)
        self.update(name, status)

    def find(self, name: str) -> bool:
        """Returns whether the stream exists, after adding it if it is a channel of a playlist."""
        return name in self.streams or any(register(name) for register in self.directories)

    def remove(self, name: str) -> None:
        del self.streams[name]
        self.bus.forget(name)

    def force(self, name: str, forced: ForcedVerdict | None) -> None:
        """Puts an adult's verdict in place of the judge's. Even so, only a live stream is allowed."""
        state = self.streams[name]
        state.forced = forced
        self.update(name, state.status)

    def switch(self, name: str, policy: str, unjudged: Literal["block", "allow"]) -> None:
        """Notes the stream's new policy. The judge's verdict stands until it gives another, or is lost."""
        state = self.streams[name]
        state.policy, state.unjudged = policy, unjudged

    def lose(self, name: str, status: Status) -> None:
        """Notes that the stream's judge is gone, and its verdict with it."""
        self.streams[name].judged = None
        self.update(name, status)

    def update(
        self, name: str, status: Status, position_s: float = 0.0, events: Iterable[Event] = ()
    ) -> None:
        """Takes a stream's status and its new events, and publishes whatever is news."""
        state = self.streams[name]
        resumed_s, state.position_s = state.position_s, max(state.position_s, position_s)
        if status != state.status:
            state.status = status
            self.publish(name, status)
        for event in events:
            if isinstance(event, Verdict):
                state.judged = event
                if state.unforced and _is_news(event, state.unforced):
                    self._tell_unforced(name, event)
            else:
                self.publish(name, event)
        standing = Verdict(state.unjudged, UNJUDGED, state.policy, state.position_s, state.position_s)
        if status.status == "live" and state.judged:
            standing = replace(state.judged, since=resumed_s, position=state.position_s)
        if state.unforced is None or _differ(standing, state.unforced):
            self._tell_unforced(name, standing)
        if state.forced and (state.forced.verdict == "block" or status.status == "live"):
            standing = Verdict(*state.forced, state.policy, state.position_s, state.position_s)
        if state.announced is None or _differ(standing, state.announced):
            self.publish(name, standing)

    def publish(self, name: str, event: Event) -> None:
        self._announce(StreamEvent(name, event))

    def _tell_unforced(self, name: str, verdict: Verdict) -> None:
        state, published = self.streams[name], StreamEvent(name, verdict)
        state.unforced = verdict
        if not state.forced and (state.announced is None or _is_news(verdict, state.announced)):
            self._announce(published)
        for listener in self.judged_listeners:
            listener(published)

    def _announce(self, published: StreamEvent[Event]) -> None:
        state = self.streams[published.stream]
        if isinstance(published.event, Verdict):
            state.announced = published.event
        if published.type in STATE_TYPES:
            state.latest[published.type] = published
        self.bus.publish(published)


def _differ(one: Verdict, other: Verdict) -> bool:
    return (one.verdict, one.reason, one.policy) != (other.verdict, other.reason, other.policy)


def _is_news(verdict: Verdict, announced: Verdict) -> bool:
    """Returns whether to publish. The same verdict is news only if it reaches further back or is surer."""
    higher = (verdict.score or 0) > (announced.score or 0)
    return _differ(verdict, announced) or verdict.since < announced.since or higher
