"""The streams that were added through the API."""

import asyncio
import logging
from typing import Protocol

from filterd.config import Config, StreamSettings
from filterd.config.added import NetworkStream, load_added, save_added
from filterd.config.values import MAX_STREAMS
from filterd.core.errors import ConfigError
from filterd.core.events import Status
from filterd.state.streams import StreamStates
from filterd.supervisor.names import StreamNames

log = logging.getLogger(__name__)


class StreamRunner(Protocol):
    """The part of the supervisor that `ApiStreams` needs."""

    def add(self, name: str, settings: StreamSettings) -> None: ...

    def remove(self, name: str) -> None: ...


class ApiStreams:
    """The streams that were added through the API, which are saved so that they outlast a restart.

    Making one starts those that were added earlier. Those of the configuration must be running already.
    """

    def __init__(
        self, config: Config, states: StreamStates, names: StreamNames, runner: StreamRunner
    ) -> None:
        self._states, self._names, self._runner = states, names, runner
        self.changing = asyncio.Lock()
        self._saved = load_added(config.state_dir)
        self.streams: dict[str, StreamSettings] = {}
        self.stopped: dict[str, str] = {}  # those that cannot be started, with the cause
        self.reconfigure(config)

    def refuse_conflicts(self, config: Config) -> None:
        """Raises ConfigError if a reload would take away what a running stream needs."""
        for name, stream in self.streams.items():
            if problem := config.claim_on(name) or _missing_policy(stream, config):
                raise ConfigError(f"the stream {name}, added by API, must be removed first: {problem}")
        if len(self.streams) + len(config.streams) > MAX_STREAMS:
            raise ConfigError(f"with those added by API, there would be over {MAX_STREAMS} streams")

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name, stream in self._saved.items():
            if name in self.streams:
                continue
            if problem := self._objection(name, stream):
                log.error("%s, added by API, is not started: %s", name, problem)
                self.stopped[name] = problem
            else:
                self._start(name, stream)

    @property
    def policies(self) -> list[str]:
        """The policies that a new stream may name."""
        return list(self._config.policies)

    async def add(self, name: str, stream: NetworkStream) -> None:
        """Saves the stream and starts it. Raises ConfigError if it is refused, OSError if it is not saved."""
        async with self.changing:
            if problem := self._objection(name, stream):
                raise ConfigError(problem)
            with self._names.reserving(name):
                await self._save(self._saved | {name: stream})
            self._start(name, stream)

    async def restart(self, name: str, policy: str) -> None:
        """Starts a stream that is `stopped` under another policy, and raises as `add` does."""
        await self.add(name, self._saved[name].model_copy(update={"policy": policy}))

    async def remove(self, name: str) -> None:
        """Undoes `add`, and raises as it does."""
        async with self.changing:
            if name not in self._saved:
                raise ConfigError("this stream comes from the configuration file; remove it there")
            await self._save({other: stream for other, stream in self._saved.items() if other != name})
            self.stopped.pop(name, None)
            if self.streams.pop(name, None):
                self._states.lose(name, Status("ended", "it was removed"))
                self._runner.remove(name)

    def _objection(self, name: str, stream: NetworkStream) -> str | None:
        return self._names.refusal(name, self._config) or _missing_policy(stream, self._config)

    def _start(self, name: str, stream: NetworkStream) -> None:
        self.streams[name] = stream
        self.stopped.pop(name, None)
        self._runner.add(name, stream)

    async def _save(self, streams: dict[str, NetworkStream]) -> None:
        await asyncio.to_thread(save_added, self._config.state_dir, streams)
        self._saved = streams


def _missing_policy(stream: StreamSettings, config: Config) -> str | None:
    if stream.policy not in config.policies:
        return f"there is no policy {stream.policy!r}; there are {', '.join(config.policies)}"
    return None
