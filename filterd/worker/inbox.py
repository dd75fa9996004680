"""The bounded queue between whatever receives a stream and the loop that judges it.

The time that video waits here is the stream's lag. Unlike timestamps held against the clock, it cannot
mistake a slow source for overload.
"""

import threading
import time
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from filterd.core.events import Status
from filterd.ingest.source import Chunk

MAX_BYTES = 32 << 20
_OVERHEAD_BYTES = 4096


class Connection(Protocol):
    """The decoder of a connection's arrivals: a `Source`, or a WebRTC session's `FrameChunker`."""

    def decode(self, payload: Any, /) -> list[Chunk]: ...

    def skip(self) -> None: ...


@dataclass(slots=True)
class Arrival:
    """A packet or frame, to be judged at the monotonic time `due_s`. Decoding can begin where `is_key`.

    What `is_backlog` comes as fast as it is taken.
    """

    connection: Connection
    payload: Any
    size: int
    due_s: float
    is_video: bool
    is_key: bool
    is_backlog: bool = False
    after_overflow: bool = False


@dataclass(slots=True)
class StatusNotice:
    """A change of the source's state. Without a status it only marks a place in the queue."""

    status: Status | None
    taken: threading.Event = field(default_factory=threading.Event)


class Inbox:
    """One stream's queue of arrivals and status notices, bounded in bytes.

    One thread puts and one takes. Each writes only its own counter, so no lock is needed.
    """

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._queue: SimpleQueue[Arrival | StatusNotice] = SimpleQueue()
        self._put_bytes = self._taken_bytes = 0
        self._overflowed = False

    @property
    def full(self) -> bool:
        return self._put_bytes - self._taken_bytes >= MAX_BYTES

    def put(self, arrival: Arrival) -> None:
        """Queues an arrival, or drops it if there is no room."""
        if self.full:
            self._overflowed = True
            return
        arrival.after_overflow, self._overflowed = self._overflowed, False
        self._put_bytes += arrival.size + _OVERHEAD_BYTES
        self._queue.put(arrival)

    def put_status(self, status: Status | None) -> StatusNotice:
        self._queue.put(notice := StatusNotice(status))
        return notice

    def settle(self, status: Status | None) -> None:
        """Queues a status, and returns once the loop has finished with all that was put before."""
        notice = self.put_status(status)
        while not (self.closed.is_set() or notice.taken.wait(0.2)):
            pass

    def take(self, timeout_s: float) -> Arrival | StatusNotice | None:
        try:
            item = self._queue.get(timeout=timeout_s)
        except Empty:
            return None
        if isinstance(item, Arrival):
            self._taken_bytes += item.size + _OVERHEAD_BYTES
        return item


class Playhead:
    """The position that a stream has got to.

    Positions run on through an outage, once there has been a first picture.
    """

    def __init__(self, end_s: float = 0.0) -> None:
        self.move(end_s)

    def move(self, end_s: float) -> None:
        self.end_s = end_s
        self.moved_s = time.monotonic()

    def resume_s(self) -> float:
        """Returns the position at which a new connection begins."""
        return self.end_s and self.end_s + time.monotonic() - self.moved_s
