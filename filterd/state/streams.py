"""The present state of every stream. All events pass through here on their way out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from filterd.core.events import UNJUDGED, Event, Status, Verdict, to_message
from filterd.state.metrics import Metrics, StreamUsage

Message = dict[str, Any]
ForcedVerdict = tuple[Literal["block", "allow"], str]  # a verdict and its reason
_CONNECTING = Status("connecting")
STATE_TYPES = ("verdict", "genre", "status")


class Listener(Protocol):
    """Neither method may wait."""

    def publish(self, message: Message) -> None: ...

    def forget(self, stream: str) -> None: ...


@dataclass(slots=True)
class StreamState:
    """`latest` holds the last message of each of `STATE_TYPES`. `judged` is the Analyzer's last verdict.

    No verdict changes any more for positions before `judged_s`. `finite` tells a film from a live source,
    once that is known.
    """

    policy: str
    unjudged: Literal["block", "allow"]
    position_s: float = 0.0
    judged_s: float = 0.0
    lag_s: float = 0.0
    finite: bool | None = None
    status: Status | None = None
    judged: Verdict | None = None
    forced: ForcedVerdict | None = None
    announced: Verdict | None = None
    latest: dict[str, Message] = field(default_factory=dict)


class StreamStates:
    """Fails closed: the Analyzer's verdict stands only while its stream is live."""

    def __init__(self) -> None:
        self.streams: dict[str, StreamState] = {}
        self.metrics = Metrics()
        self.listeners: list[Listener] = [self.metrics]
        # Each is given a name, and adds that stream if it has one so called.
        self.directories: list[Callable[[str], bool]] = []

    def add(
        self, name: str, policy: str, unjudged: Literal["block", "allow"], status: Status = _CONNECTING
    ) -> None:
        self.streams[name] = StreamState(policy, unjudged)
        self.update(name, status, usage=StreamUsage())

    def find(self, name: str) -> bool:
        return name in self.streams or any(register(name) for register in self.directories)

    def remove(self, name: str) -> None:
        del self.streams[name]
        for listener in self.listeners:
            listener.forget(name)

    def force(self, name: str, forced: ForcedVerdict | None) -> None:
        """Puts an adult's verdict in place of the Analyzer's. Even so, only a live stream is allowed."""
        state = self.streams[name]
        state.forced = forced
        assert state.status
        self.update(name, state.status)

    def switch(self, name: str, policy: str, unjudged: Literal["block", "allow"]) -> None:
        """What was judged under the old policy stands no longer."""
        state = self.streams[name]
        state.policy, state.unjudged = policy, unjudged
        assert state.status
        self.lose(name, state.status)

    def lose(self, name: str, status: Status) -> None:
        """The stream's Analyzer is gone, and its verdict with it."""
        self.streams[name].judged = None
        self.update(name, status)

    def update(
        self,
        name: str,
        status: Status,
        position_s: float = 0.0,
        events: Iterable[Event] = (),
        usage: StreamUsage | None = None,
    ) -> None:
        state = self.streams[name]
        resumed_s, state.position_s = state.position_s, max(state.position_s, position_s)
        if usage:
            state.lag_s = usage.lag_s
            self.metrics.count(name, usage)
        if status != state.status:
            state.status = status
            self.publish(name, status)
        for event in events:
            if isinstance(event, Verdict):
                state.judged = event
                if not state.forced and state.announced and _is_news(event, state.announced):
                    self.publish(name, event)
            else:
                self.publish(name, event)
        if state.forced and (state.forced[0] == "block" or status.status == "live"):
            standing = Verdict(*state.forced, state.policy, state.position_s, state.position_s)
        elif status.status == "live" and state.judged:
            standing = replace(state.judged, since=resumed_s, position=state.position_s)
        else:
            standing = Verdict(state.unjudged, UNJUDGED, state.policy, state.position_s, state.position_s)
        if state.announced is None or _differ(standing, state.announced):
            self.publish(name, standing)

    def publish(self, name: str, event: Event) -> None:
        state, message = self.streams[name], to_message(event, name, datetime.now(UTC))
        if isinstance(event, Verdict):
            state.announced = event
        if message["type"] in STATE_TYPES:
            state.latest[message["type"]] = message
        for listener in self.listeners:
            listener.publish(message)


def _differ(one: Verdict, other: Verdict) -> bool:
    return (one.verdict, one.reason, one.policy) != (other.verdict, other.reason, other.policy)


def _is_news(verdict: Verdict, announced: Verdict) -> bool:
    """The same verdict again is news only if it reaches further back, or has a higher score."""
    higher = (verdict.score or 0) > (announced.score or 0)
    return _differ(verdict, announced) or verdict.since < announced.since or higher
