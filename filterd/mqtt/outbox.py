"""The events that wait for the broker, also through a restart."""

import heapq
import json
from collections import deque
from itertools import islice
from pathlib import Path

from filterd.core.events import UNJUDGED, Message
from filterd.mqtt.outbox_table import EventQueue, OutboxTable


def _worth(message: Message) -> int:
    """Returns an event's rank in a full outbox, from 0 to 2.

    A source that keeps failing must not push out the blocks of one that works.
    """
    if message.get("verdict") == "block" and message["reason"] != UNJUDGED:
        return 2
    return 1 if message["type"] == "verdict" else 0


class Outbox:
    """A queue of events, numbered from 1. When it is full, the oldest of least worth goes.

    Making one reads and writes its whole file, and may be done on any thread. No later call blocks for long.
    """

    def __init__(self, capacity: int, state_dir: Path) -> None:
        self._capacity = capacity
        self._last_number = 0
        self._queues: list[EventQueue] = [deque(), deque(), deque()]
        self._table = OutboxTable(state_dir, self._queues)
        for text in self._table.read():
            self._keep(json.loads(text), text)
        self.restored = bool(self)
        self._table.rewrite(self._last_number)

    def __len__(self) -> int:
        return sum(map(len, self._queues))

    def add(self, message: Message) -> bool:
        """Queues an event, and returns False if that made one go."""
        had_room = self._keep(message, json.dumps(message))
        self._table.update()
        return had_room

    def oldest(self, count: int) -> list[tuple[int, Message]]:
        return [(number, json.loads(text)) for number, text in islice(heapq.merge(*self._queues), count)]

    def confirm(self, number: int) -> None:
        """Drops every event up to this one, since the broker has them."""
        for queue in self._queues:
            while queue and queue[0][0] <= number:
                queue.popleft()
        self._table.update()

    async def sync(self) -> None:
        """Makes the events safe from a power cut, and tries the disk again if it has failed."""
        await self._table.sync(self._last_number)

    async def close(self) -> None:
        await self.sync()
        await self._table.close()

    def _keep(self, message: Message, text: str) -> bool:
        self._last_number += 1
        self._queues[_worth(message)].append((self._last_number, text))
        if len(self) <= self._capacity:
            return True
        next(filter(None, self._queues)).popleft()
        return False
