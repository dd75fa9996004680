"""The daemon's side of every stream's gate: its viewers, its publisher, and the overrides."""

import asyncio
from collections.abc import Callable
from hashlib import sha256

from filterd.config import Config, StreamSettings
from filterd.core.errors import ConfigError, FilterdError
from filterd.delivery.channels import NO_PROFILE
from filterd.delivery.rtsp_publishing import keep_publishing
from filterd.engine import Engine
from filterd.gate.gate import ALLOW
from filterd.gate.settings import PublishSettings
from filterd.state.metrics import Metrics
from filterd.state.override_records import LatchRule
from filterd.state.overrides import Overrides
from filterd.state.streams import StreamStates
from filterd.supervisor.profile_viewings import ProfileViewings
from filterd.worker.messages import GateControl


def refuse_short_delays(config: Config) -> None:
    """Raises ConfigError if a configured delay is shorter than its policy needs.

    That depends on the policy's models, so they are loaded, but only if a delay is configured.
    """
    delayed = {
        place: stream for place, stream in config.stream_sections.items() if stream.delay_s is not None
    }
    if not delayed:
        return
    try:
        engine = Engine(config)
        needed_s = {stream.policy: engine.policy(stream.policy).delay_s for stream in delayed.values()}
    except FilterdError:
        return  # the workers report this, and check the delay once they have the models
    for place, stream in delayed.items():
        try:
            stream.delay_for(needed_s[stream.policy])
        except ConfigError as error:
            raise ConfigError(f"{'.'.join(place)}: {error}") from None


class GateManager:
    """Keeps every stream's channels, RTSP publishing and overrides.

    `changed` is called with a stream's name when its `gate_control` is no longer the same.
    """

    def __init__(
        self,
        config: Config,
        states: StreamStates,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
        changed: Callable[[str], None],
    ) -> None:
        self.viewings = ProfileViewings(config, states, tasks, changed)
        self.channels = self.viewings.channels
        self.overrides = Overrides(config.state_dir, states, self._overridden)
        self._changed = changed
        states.bus.subscribe(self.overrides)
        self._states, self._metrics, self._tasks = states, metrics, tasks
        self._publishers: dict[str, tuple[PublishSettings, asyncio.Task[None]]] = {}

    def add(self, name: str, settings: StreamSettings) -> None:
        self._states.streams[name].monitored = settings.mode == "monitor"
        identity = sha256(repr((settings.url.get_secret_value(), settings.policy)).encode()).hexdigest()
        self.overrides.add(name, LatchRule.of(settings), identity)
        if settings.publish and name not in self._publishers:
            publishing = keep_publishing(name, settings.publish, self.channels, self._states, self._metrics)
            self._publishers[name] = settings.publish, self._tasks.create_task(publishing)

    def change(self, name: str, settings: StreamSettings) -> None:
        """Takes a stream's new settings. Its viewers stay, also those of a server that it still goes to."""
        if name in self._publishers and self._publishers[name][0] != settings.publish:
            self._stop_publishing(name)
        self.add(name, settings)

    def close(self, name: str) -> None:
        self._stop_publishing(name)
        self.channels.close(name)

    def gate_control(self, name: str) -> GateControl:
        forced, channel = self._states.streams[name].forced, self.channels.of(name).get(NO_PROFILE)
        override = forced and (ALLOW if forced.verdict == "allow" else forced.reason)
        return GateControl(channel.viewing if channel else None, override, self.viewings.of(name))

    def _overridden(self, name: str) -> None:
        self.channels.follow_override(name)
        self._changed(name)

    def _stop_publishing(self, name: str) -> None:
        if name in self._publishers:
            self._publishers.pop(name)[1].cancel()
