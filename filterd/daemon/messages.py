"""What the supervisor and its workers say to each other.

A `key` names one run of one stream, so that late messages of a stopped run are not taken for its successor's.
"""

import asyncio
import pickle
from dataclasses import dataclass
from typing import Any

from filterd.config import StreamSettings
from filterd.events import Event, Status
from filterd.outputs.metrics import Usage

REPORT_S = 0.5


@dataclass(frozen=True, slots=True)
class Start:
    key: int
    settings: StreamSettings
    start_s: float


@dataclass(frozen=True, slots=True)
class Stop:
    key: int


@dataclass(frozen=True, slots=True)
class Offer:
    """A WHIP publisher's offer. It is met by an `Answer`."""

    key: int
    session: str
    sdp: str


@dataclass(frozen=True, slots=True)
class HangUp:
    key: int
    session: str


@dataclass(frozen=True, slots=True)
class Report:
    """Sent by a stream's own loop, at once for news and else every `REPORT_S`. Silence is a hang."""

    key: int
    status: Status
    position_s: float
    events: tuple[Event, ...] = ()
    usage: Usage | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """With neither `sdp` nor `refusal`, the stream is not ready yet."""

    session: str
    sdp: str = ""
    refusal: str | None = None


Command = Start | Stop | Offer | HangUp
Reply = Report | Answer


def encode(message: object) -> bytes:
    """For the pipe between a supervisor and its own child."""
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(4) + body


async def read(pipe: asyncio.StreamReader) -> Any:
    """The next message, or None once the other side is gone."""
    try:
        size = int.from_bytes(await pipe.readexactly(4))
        return pickle.loads(await pipe.readexactly(size))
    except asyncio.IncompleteReadError:
        return None
