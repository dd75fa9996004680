"""What filterd reports. Positions are seconds from the stream's first frame."""

import math
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

SCHEMA = 1
UNJUDGED = "unjudged"
OVERRIDE = "override"
LATCHED = "latched"
NOT_CONTENT = (UNJUDGED, OVERRIDE, LATCHED)  # reasons that say nothing of what the video shows

StreamStatus = Literal["idle", "connecting", "live", "stalled", "offline", "ended"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """Applies from `since` until the next verdict. It was decided at `position`."""

    verdict: Literal["block", "allow"]
    reason: str
    policy: str
    since: float
    position: float
    score: float | None = None
    threshold: float | None = None
    label: str | None = None
    model: str | None = None


@dataclass(frozen=True, slots=True)
class Genre:
    """A stretch of one shot. `genre` follows the programme; rules act on the stretch's own `shot_genre`."""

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
    """`result` is the category that the episode model speaks for, `normal` or `unrecognised`."""

    start: float
    end: float
    result: str
    score: float
    features: dict[str, float]


@dataclass(frozen=True, slots=True)
class Shot:
    """`transition` tells how the shot began."""

    start: float
    end: float
    transition: Literal["start", "cut", "gradual"]


@dataclass(frozen=True, slots=True)
class Status:
    status: StreamStatus
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Override:
    """An adult has allowed or blocked the stream `until` a time, or that ends; or its latch has moved."""

    action: Literal["allow", "block", "end", "latch", "unlatch"]
    until: str | None = None


@dataclass(frozen=True, slots=True)
class Media:
    """Video that a client of the web proxy fetched from `host`. `detail` tells why it was not judged."""

    verdict: Literal["block", "allow"]
    reason: str
    policy: str
    client: str
    user: str | None
    host: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Summary:
    duration: float
    verdict: Literal["block", "allow"]
    blocked: tuple[tuple[float, float], ...]
    genre: str | None
    cuts: tuple[float, ...]
    error: str | None = None


Event = Verdict | Genre | Episode | Shot | Status | Override | Media | Summary


def to_message(event: Event, stream: str, now: datetime) -> dict[str, Any]:
    """The JSON object for an event, the same on MQTT, in `scan --json` and in the API."""
    fields = {name: _rounded(getattr(event, name)) for name in event.__dataclass_fields__}
    if isinstance(event, Summary) and event.error is None:
        del fields["error"]
    return {
        "schema": SCHEMA,
        "id": uuid.uuid4().hex,
        "type": type(event).__name__.lower(),
        "stream": stream,
        "time": format_time(now),
        **fields,
    }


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
