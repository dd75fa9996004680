"""Keeps track of what the broker should retain, and what it has yet to be told. There is no socket here."""

from collections import deque
from collections.abc import Iterable

from filterd.core.events import Message

MAX_CHANGES = 10_000
TopicChange = tuple[str, Message | None]  # a topic and its content; None clears it


class RetainedTopics:
    """The content of the retained topics, and the changes that wait to be sent.

    A connection gets the present content of every topic, and each change from then on. What changed while the
    broker was away is never replayed: an old `allow` would pass for the present one.
    """

    def __init__(self) -> None:
        self.content: dict[str, Message] = {}
        self._connected = False
        self._changes: deque[TopicChange] = deque()
        self._due: set[str] = set()

    @property
    def behind(self) -> bool:
        return bool(self._changes or self._due)

    def connect(self) -> None:
        self._connected = True
        self.resend(self.content)

    def disconnect(self) -> None:
        self._connected = False
        self._changes.clear()
        self._due.clear()

    def set(self, topic: str, message: Message) -> None:
        self.content[topic] = message
        if self._connected and len(self._changes) < MAX_CHANGES:
            self._changes.append((topic, message))
            self._due.discard(topic)
        else:
            self.resend([topic])

    def clear(self, topic: str) -> None:
        """Clears a topic.

        If it is set again at once, as for a stream configured anew, nobody sees it empty.
        """
        if self.content.pop(topic, None):
            self.resend([topic])

    def resend(self, topics: Iterable[str]) -> None:
        """Marks topics to be sent: each gets its present content, or is cleared if it has none."""
        if self._connected:
            self._due.update(topics)

    def take(self, count: int) -> list[TopicChange]:
        batch = [self._changes.popleft() for _ in range(min(count, len(self._changes)))]
        while self._due and len(batch) < count:
            topic = self._due.pop()
            batch.append((topic, self.content.get(topic)))
        return batch
