"""The proxy service's events, log lines and metrics."""

import logging
from collections.abc import Callable, Sequence

from cachetools import TTLCache
from prometheus_client import CollectorRegistry, Counter

from filterd.core.events import PROXY, UNJUDGED, Media, StreamEvent

log = logging.getLogger(__name__)

MAX_HOSTS = 200
_REPEAT_S = 60.0
_REMEMBERED = 10_000

MediaListener = Callable[[StreamEvent[Media]], None]


class ProxyReporter:
    """Counts the proxy's verdicts, and publishes and logs those that are news.

    `block_listeners` are given every block, news or not.
    """

    def __init__(
        self,
        registry: CollectorRegistry,
        publish: MediaListener,
        block_listeners: Sequence[MediaListener] = (),
    ) -> None:
        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "filterd", "proxy", registry=registry)

        self.responses = counter("responses", "Responses that the proxy asked about")
        self.analyses = counter(
            "analyses", "Segments, files and pictures that were handed to a judging process"
        )
        self._videos = counter("videos", "Segments, files and ranges of video", "verdict", "reason")
        self._pictures = counter(
            "pictures", "Still and animated pictures, without icons", "verdict", "reason"
        )
        self._unjudged = counter("unjudged", "Video and pictures that could not be judged", "host")
        self._hosts: set[str] = set()
        self._publish, self._block_listeners = publish, block_listeners
        self._told: TTLCache[tuple[str, str | None, str], Media] = TTLCache(_REMEMBERED, _REPEAT_S)

    def add(self, event: Media, is_picture: bool = False) -> None:
        """Counts a verdict, and publishes it if it is news for this client and host, or the last is old.

        A page has many pictures, so a clean one is no news.
        """
        (self._pictures if is_picture else self._videos).labels(event.verdict, event.reason).inc()
        if is_picture and event.reason == "clean":
            return
        if event.reason == UNJUDGED:
            if len(self._hosts) < MAX_HOSTS:
                self._hosts.add(event.host)
            self._unjudged.labels(event.host if event.host in self._hosts else "other").inc()
        published = StreamEvent(PROXY, event)
        for listener in self._block_listeners if event.verdict == "block" else ():
            listener(published)
        if self._told.get(key := (event.client, event.user, event.host)) != event:
            self._told[key] = event
            self._publish(published)
            if event.verdict == "block":
                cause = f"{event.reason}: {event.detail}".removesuffix(": ")
                verb = "would have blocked" if event.monitored else "blocked"
                log.info("%s: %s %r for %r (%s)", PROXY, verb, event.host, event.user or event.client, cause)
