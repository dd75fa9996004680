"""Events that wait for the broker."""

import heapq
from collections import deque
from itertools import islice

from filterd.outputs.board import Message


class Outbox:
    """Keeps events in order, numbered from 1. When it is full the oldest goes, and verdicts go last."""

    def __init__(self, capacity: int) -> None:
        self.last_number = 0
        self._capacity = capacity
        self._verdicts: deque[tuple[int, Message]] = deque()
        self._others: deque[tuple[int, Message]] = deque()

    def __len__(self) -> int:
        return len(self._verdicts) + len(self._others)

    def add(self, message: Message) -> bool:
        """False if an event had to go."""
        self.last_number += 1
        (self._verdicts if message["type"] == "verdict" else self._others).append((self.last_number, message))
        if len(self) <= self._capacity:
            return True
        (self._others or self._verdicts).popleft()
        return False

    def oldest(self, count: int) -> list[tuple[int, Message]]:
        return list(islice(heapq.merge(self._verdicts, self._others), count))

    def confirm(self, number: int) -> None:
        """The broker has every event up to this one."""
        for queue in (self._verdicts, self._others):
            while queue and queue[0][0] <= number:
                queue.popleft()
