"""Writes changes of status, verdict and override to the log."""

import logging

from filterd.core.events import Event, Genre, Override, Status, StreamEvent, Verdict, read_event

log = logging.getLogger(__name__)


def describe(event: Event) -> str | None:
    """Returns an event in a few words, if it is one that people follow."""
    match event:
        case Status():
            return f"{event.status}: {event.detail}".removesuffix(": ")
        case Verdict():
            return f"{event.verdict} ({event.reason}) from {event.since:.2f} s"
        case Genre():
            return f"genre {event.genre} ({event.confidence:.0%}) from {event.start:.2f} s"
        case Override():
            return f"override: {event.action}" + (f" until {event.until}" if event.until else "")
    return None


class EventLog:
    """The listener on the event bus that writes the log."""

    def publish(self, published: StreamEvent[Event]) -> None:
        if isinstance(published.event, Status | Verdict | Override):
            # As it was published, or a position could round to another figure than in the event.
            log.info("%s: %s", published.stream, describe(read_event(published.message)))

    def forget(self, stream: str) -> None:
        log.info("%s: removed", stream)
