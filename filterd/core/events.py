"""The events that filterd reports. Positions are seconds from the stream's first frame."""

import math
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, get_args

SCHEMA = 1
_OPTIONAL = ("error", "profile", "monitored")
PROXY = "proxy"  # the name that stands for a stream in the web proxy's events
UNJUDGED = "unjudged"
OVERRIDE = "override"
LATCHED = "latched"
NOT_CONTENT = (UNJUDGED, OVERRIDE, LATCHED)  # reasons that say nothing of what the video shows
# These are reasons for a slate, and never a stream's verdict.
PAUSED, TIME_UP, CURFEW, NO_SIGNAL = "paused", "time_up", "curfew", "no_signal"

StreamStatus = Literal["idle", "connecting", "live", "stalled", "offline", "ended"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The decision to block or allow a stream, from `since` until the next one. It was made at `position`.

    One that has a `profile` is for that profile alone.
    """

    verdict: Literal["block", "allow"]
    reason: str
    policy: str
    since: float
    position: float
    score: float | None = None
    threshold: float | None = None
    label: str | None = None
    model: str | None = None
    profile: str | None = None

    @property
    def blocks_content(self) -> bool:
        """Whether it blocks for something that the video shows."""
        return self.verdict == "block" and self.reason not in NOT_CONTENT


@dataclass(frozen=True, slots=True)
class Mute:
    """A span that is silenced for a `word` or phrase, which is given as the policy lists it."""

    word: str
    start: float
    end: float
    policy: str
    profile: str | None = None


@dataclass(frozen=True, slots=True)
class Genre:
    """The genre of a stretch of one shot.

    `genre` follows the programme; rules act on the stretch's own `shot_genre`.
    """

    genre: str
    path: tuple[str, ...]
    confidence: float
    start: float
    end: float
    shot_genre: str
    shot_path: tuple[str, ...]
    shot_confidence: float


@dataclass(frozen=True, slots=True)
class Episode:
    """The episode model's result for a few seconds of video.

    `result` is the category that the episode model speaks for, `normal` or `unrecognised`.
    """

    start: float
    end: float
    result: str
    score: float
    features: dict[str, float]


@dataclass(frozen=True, slots=True)
class Shot:
    """A shot that has ended. `transition` tells how it began."""

    start: float
    end: float
    transition: Literal["start", "cut", "gradual"]


@dataclass(frozen=True, slots=True)
class Status:
    """The state of a stream's connection to its source, with any `detail` in words."""

    status: StreamStatus
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Override:
    """A change in what overrules a stream's verdict.

    An adult has allowed or blocked the stream `until` a time, or that ends; or its latch or its ban has
    changed.
    """

    action: Literal["allow", "block", "end", "latch", "unlatch", "ban", "unban"]
    until: str | None = None


@dataclass(frozen=True, slots=True)
class Media:
    """The verdict on video that a client of the web proxy fetched from `host`.

    `detail` tells why it was not judged. A block that is `monitored` was only reported.
    """

    verdict: Literal["block", "allow"]
    reason: str
    policy: str
    client: str
    user: str | None
    host: str
    detail: str = ""
    profile: str | None = None
    monitored: bool | None = None


@dataclass(frozen=True, slots=True)
class Profile:
    """What a profile is doing: `idle` or `watching`, or else why it may not watch.

    `watched_s` and `left_s` are today's. `until` is the end of a pause, if that has one.
    """

    profile: str
    state: str
    watching: tuple[str, ...]
    watched_s: int
    left_s: int | None
    until: str | None = None


@dataclass(frozen=True, slots=True)
class Summary:
    """The last event of a scan: a recording's verdict, blocked and muted spans, genre and cuts."""

    duration: float
    verdict: Literal["block", "allow"]
    blocked: tuple[tuple[float, float], ...]
    genre: str | None
    cuts: tuple[float, ...]
    error: str | None = None
    muted: tuple[tuple[float, float], ...] = ()


Event = Verdict | Mute | Genre | Episode | Shot | Status | Override | Media | Profile | Summary


Message = dict[str, Any]
"""An event as a JSON object."""


@dataclass(frozen=True)
class StreamEvent[E: Event]:
    """An event as it is published: with its stream's name, its time and an id."""

    stream: str
    event: E
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def type(self) -> str:
        return type(self.event).__name__.lower()

    @cached_property
    def message(self) -> Message:
        """The JSON object, which is the same on MQTT, in `scan --json` and in the API."""
        facts = {name: _rounded(getattr(self.event, name)) for name in self.event.__dataclass_fields__}
        facts = {name: fact for name, fact in facts.items() if fact is not None or name not in _OPTIONAL}
        header = {"schema": SCHEMA, "id": self.id, "type": self.type, "stream": self.stream}
        return header | {"time": format_time(self.time)} | facts


def profile_of(event: Event) -> str | None:
    """Returns the profile for which alone a judge has decided this, if there is one."""
    return event.profile if isinstance(event, Verdict | Mute) else None


def read_event(message: Message) -> Event:
    """Returns the event that a JSON object stands for."""
    [kind] = (kind for kind in get_args(Event) if kind.__name__.lower() == message["type"])
    event: Event = kind(**{name: message[name] for name in kind.__dataclass_fields__ if name in message})
    return event


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _rounded(value: Any) -> Any:
    match value:
        case float():
            return round(float(value), 4) if math.isfinite(value) else None
        case tuple():
            return [_rounded(item) for item in value]
        case dict():
            return {key: _rounded(item) for key, item in value.items()}
    return value
