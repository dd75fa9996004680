"""Follows MediaMTX: each `raw/<x>` is a stream for as long as it has a publisher, gated to `live/<x>`."""

import asyncio
import hashlib
import logging
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from cachetools import LRUCache

from filterd.config import Config, DiscoverSettings, StreamSettings
from filterd.config.values import is_stream_name
from filterd.core.errors import SourceError
from filterd.core.events import LATCHED, Status
from filterd.state.metrics import Metrics
from filterd.state.override_records import LatchRule
from filterd.state.streams import StreamStates
from filterd.supervisor.mediamtx import PathPublisher, kick, publishers
from filterd.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)

POLL_S = 0.5
_MOST_LEFT = 1000
GRACE_S = 5.0  # the held end of a stream plays out, and a publisher who lost the link may return


@dataclass(slots=True)
class _DiscoveredStream:
    """A path's stream: its name, and when its publisher was last seen."""

    name: str
    seen_s: float


class MediaMtxDiscovery:
    """Polls MediaMTX's API, and adds and removes streams as their publishers come and go.

    `left` tells when the publishers of the latest streams went.
    """

    def __init__(
        self, config: Config, supervisor: Supervisor, states: StreamStates, metrics: Metrics
    ) -> None:
        self._config = config
        self._supervisor, self._states, self._metrics = supervisor, states, metrics
        self._discovered: dict[str, _DiscoveredStream] = {}
        self._waiting: list[str] = []  # in order of arrival
        self._kicked: dict[str, PathPublisher] = {}
        self._overrides = supervisor.gates.overrides
        self._overrides.absent_latch = _latch_of(config)
        self.left: LRUCache[str, datetime] = LRUCache(_MOST_LEFT)

    @property
    def _settings(self) -> DiscoverSettings:
        assert self._config.discover
        return self._config.discover

    @property
    def streams(self) -> dict[str, StreamSettings]:
        return {each.name: stream_settings(self._settings, path) for path, each in self._discovered.items()}

    def has(self, name: str) -> bool:
        return any(each.name == name for each in self._discovered.values())

    def reconfigure(self, config: Config) -> list[str]:
        """Lets go of the streams that must be removed, and returns their names.

        Never call it during `run`.
        """
        self._config = config
        self._overrides.absent_latch = _latch_of(config)
        if not config.discover:
            self._metrics.waiting_streams.set(0)
        dropped = [
            path
            for path, each in self._discovered.items()
            if not config.discover or config.claim_on(each.name)
        ]
        return [self._discovered.pop(path).name for path in dropped]

    async def run(self) -> None:
        problem = None
        while True:
            try:
                present = await publishers(self._settings)
            except SourceError as error:
                if str(error) != problem:
                    log.warning("MediaMTX's API: %s; no new stream gets a public path", problem := str(error))
                self._expire({path for path in self._discovered if self._status(path) in ("live", "stalled")})
            else:
                if problem:
                    log.info("MediaMTX's API answers again")
                problem = None
                self._expire(set(present))
                self._admit(present)
                await self._kick_unwanted(present)
            await asyncio.sleep(POLL_S)

    def _status(self, path: str) -> str:
        return self._states.streams[self._discovered[path].name].status.status

    def _expire(self, present: set[str]) -> None:
        now_s = time.monotonic()
        for path, discovered in list(self._discovered.items()):
            if path in present:
                discovered.seen_s = now_s
            elif now_s - discovered.seen_s > GRACE_S:
                del self._discovered[path]
                self._states.lose(discovered.name, Status("ended"))
                self._supervisor.remove(discovered.name)
                self.left[discovered.name] = datetime.now(UTC)

    def _admit(self, present: dict[str, PathPublisher]) -> None:
        waited, self._waiting = dict.fromkeys(self._waiting), []
        for path in waited | present:
            if path in self._discovered or path not in present:
                continue
            if self._overrides.is_banned(name := stream_name(path)):
                continue
            if refusal := self._refusal(name):
                if path not in waited:
                    log.warning("%s gets no public path: %s", name, refusal)
                self._waiting.append(path)
            else:
                self._supervisor.add(name, stream_settings(self._settings, path))
                self._discovered[path] = _DiscoveredStream(name, time.monotonic())
        self._metrics.waiting_streams.set(len(self._waiting))

    def _refusal(self, name: str) -> str | None:
        if refusal := self._supervisor.names.refusal(name, self._config):
            return refusal
        if len(self._discovered) >= (limit := self._settings.limit(self._config.workers)):
            return f"max_streams is {limit}"
        return "the workers are overloaded" if self._supervisor.overloaded else None

    async def _kick_unwanted(self, present: dict[str, PathPublisher]) -> None:
        tried, self._kicked = self._kicked, {}
        for path, publisher in present.items():
            if cause := self._cause_to_kick(path, name := stream_name(path)):
                self._kicked[path] = publisher
                try:
                    await kick(self._settings, publisher)
                    log.info("%s: %s, so its publisher was kicked", name, cause)
                except SourceError as error:
                    if publisher != tried.get(path):
                        log.warning("%s: its publisher cannot be kicked: %s", name, error)

    def _cause_to_kick(self, path: str, name: str) -> str | None:
        if self._overrides.is_banned(name):
            return "banned"
        latched = path in self._discovered and self._states.streams[name].forced == ("block", LATCHED)
        return (
            LATCHED if self._settings.kick and latched and self._overrides.is_surely_latched(name) else None
        )


def _latch_of(config: Config) -> LatchRule:
    return LatchRule.of(config.discover) if config.discover else LatchRule()


def stream_name(path: str) -> str:
    """Returns the name of a path's stream, which is the path itself if it can be.

    Publishers choose paths, and names go into topics, URLs and the log.
    """
    if is_stream_name(path):
        return path
    words = "-".join(re.findall(r"\w+", path))[:48]
    return f"{words or 'path'}-{hashlib.sha256(path.encode()).hexdigest()[:12]}"


def stream_settings(settings: DiscoverSettings, path: str) -> StreamSettings:
    raw, live = (
        settings.address(settings.rtsp, quote(prefix + path)) for prefix in (settings.raw, settings.live)
    )
    publish = {**dict(live), "webrtc": settings.webrtc}
    passed_on = settings.model_dump(include=settings.PASSED_ON)
    return StreamSettings.model_validate({**dict(raw), **passed_on, "publish": publish})
