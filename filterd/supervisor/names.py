"""The one check of a new stream's name."""

from collections.abc import Iterator
from contextlib import contextmanager

from filterd.config import Config
from filterd.config.values import MAX_STREAMS
from filterd.state.streams import StreamStates


class StreamNames:
    """Tells whether a name is free, and keeps it so for whoever must wait before adding the stream."""

    def __init__(self, states: StreamStates) -> None:
        self._states = states
        self._reserved: set[str] = set()

    def refusal(self, name: str, config: Config) -> str | None:
        """Returns why a stream from outside the configuration cannot be added under this name, if so."""
        if name in self._states.streams or name in self._reserved:
            return "there is a stream of this name already"
        if len(self._states.streams) + len(self._reserved) >= MAX_STREAMS:
            return f"there are {MAX_STREAMS} streams, which is the limit"
        return config.claim_on(name)

    @contextmanager
    def reserving(self, name: str) -> Iterator[None]:
        """Refuses a free name to everybody else for a while."""
        self._reserved.add(name)
        try:
            yield
        finally:
            self._reserved.remove(name)
