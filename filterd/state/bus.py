"""The event bus, on which every stream's events reach MQTT, the metrics, the archive and the API."""

from typing import Protocol

from filterd.core.events import Event, StreamEvent


class Listener(Protocol):
    """Anything that follows the streams. Neither of its methods may wait."""

    def publish(self, published: StreamEvent[Event]) -> None: ...

    def forget(self, stream: str) -> None:
        """Notes that a stream has been removed."""


class EventBus:
    """Passes each event on to all listeners, in the order in which they subscribed."""

    def __init__(self, *listeners: Listener) -> None:
        self._listeners = list(listeners)

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def publish(self, published: StreamEvent[Event]) -> None:
        for listener in self._listeners:
            listener.publish(published)

    def forget(self, stream: str) -> None:
        for listener in self._listeners:
            listener.forget(stream)
