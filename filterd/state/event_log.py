"""Writes changes of status and verdict to the log."""

import logging

from filterd.state.streams import Message

log = logging.getLogger(__name__)


def describe(message: Message) -> str | None:
    """An event in a few words, if it is one that people follow."""
    match message["type"]:
        case "status":
            return f"{message['status']}: {message['detail']}".removesuffix(": ")
        case "verdict":
            return f"{message['verdict']} ({message['reason']}) from {message['since']:.2f} s"
        case "genre":
            return f"genre {message['genre']} ({message['confidence']:.0%}) from {message['start']:.2f} s"
        case "override":
            return f"override: {message['action']}" + (
                f" until {message['until']}" if message["until"] else ""
            )
    return None


class EventLog:
    def publish(self, message: Message) -> None:
        if message["type"] in ("status", "verdict", "override"):
            log.info("%s: %s", message["stream"], describe(message))

    def forget(self, stream: str) -> None:
        log.info("%s: removed", stream)
