"""Events that wait for the broker, also through a restart."""

import heapq
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from filterd.core.events import UNJUDGED
from filterd.mqtt.spool import Spool
from filterd.state.streams import Message

_Numbered = tuple[int, Message]


def _worth(message: Message) -> int:
    """A source that keeps failing must not push out the blocks of one that works."""
    if message.get("verdict") == "block" and message["reason"] != UNJUDGED:
        return 2
    return 1 if message["type"] == "verdict" else 0


class Outbox:
    """Keeps events in order, numbered from 1. When it is full, the oldest of least worth goes."""

    def __init__(self, capacity: int, state_dir: Path) -> None:
        self._capacity = capacity
        self._last_number = 0
        self._queues: list[deque[_Numbered]] = [deque(), deque(), deque()]
        self.spool = Spool(state_dir / "outbox")
        for record in self.spool.read():
            if "event" in record:
                self._keep(record["number"], record["event"])
            else:
                self._release(record["confirmed"])
        self.restored = bool(self)
        self.mend()

    def __len__(self) -> int:
        return sum(map(len, self._queues))

    def add(self, message: Message) -> bool:
        """False if an event had to go."""
        had_room = self._keep(self._last_number + 1, message)
        self.spool.append({"number": self._last_number, "event": message})
        self._compact()
        return had_room

    def oldest(self, count: int) -> list[_Numbered]:
        return list(islice(self._in_order(), count))

    def confirm(self, number: int) -> None:
        """The broker has every event up to this one."""
        self._release(number)
        self.spool.append({"confirmed": number})
        self._compact()

    def mend(self) -> None:
        """Tries the disk again, if it has failed."""
        if not self.spool.current:
            self._rewrite()

    def _keep(self, number: int, message: Message) -> bool:
        self._last_number = number
        self._queues[_worth(message)].append((number, message))
        if len(self) <= self._capacity:
            return True
        next(filter(None, self._queues)).popleft()
        return False

    def _release(self, number: int) -> None:
        for queue in self._queues:
            while queue and queue[0][0] <= number:
                queue.popleft()

    def _compact(self) -> None:
        if not self or (self.spool.current and self.spool.lines > 2 * self._capacity):
            self._rewrite()

    def _rewrite(self) -> None:
        self.spool.rewrite(({"number": n, "event": event} for n, event in self._in_order()), len(self))

    def _in_order(self) -> Iterator[_Numbered]:
        return iter(heapq.merge(*self._queues, key=lambda numbered: numbered[0]))
