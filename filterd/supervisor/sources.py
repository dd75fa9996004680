"""Keeps the streams in step with the configuration: its own, its playlists', the discovered and the API's."""

import asyncio
from collections.abc import Container

from filterd.config import Config, PlaylistSettings, StreamSettings
from filterd.config.changes import same_but_for_policy
from filterd.core.events import Status
from filterd.iptv.access import may_watch
from filterd.iptv.provider import Provider
from filterd.iptv.tuner import Tuner
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.supervisor.api_streams import ApiStreams
from filterd.supervisor.discover import MediaMtxDiscovery
from filterd.supervisor.logos import LogoJudge
from filterd.supervisor.supervisor import Supervisor


class StreamSources:
    """Adds, changes and removes streams of all origins: the file, playlists, MediaMTX and the API."""

    def __init__(
        self,
        config: Config,
        supervisor: Supervisor,
        states: StreamStates,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.config = config
        self._supervisor, self._states, self._tasks = supervisor, states, tasks
        self.logos = LogoJudge(config, tasks)
        self.tuners: dict[str, Tuner] = {}
        self.discovery = MediaMtxDiscovery(config, supervisor, states, metrics)
        self._discovering: asyncio.Task[None] | None = None
        states.directories.append(lambda name: any(tuner.register(name) for tuner in self.tuners.values()))
        self._start_missing()
        self.api_streams = ApiStreams(config, states, supervisor.names, supervisor)

    def start_discovery(self) -> None:
        """Begins to poll MediaMTX. Its hook may ask our web server about us, so that must be up."""
        if self.config.discover:
            self._discovering = self._tasks.create_task(self.discovery.run())

    def stop(self) -> None:
        self._stop_discovery()
        self.logos.stop()
        for tuner in self.tuners.values():
            tuner.stop()

    def reconfigure(self, config: Config, redefined: Container[str]) -> str:
        """Brings the streams into line with a new configuration, and returns in words what it did.

        A stream goes on unless its settings differ or its policy is `redefined`.
        """
        before = self._streams()
        self._stop_discovery()
        self._supervisor.reconfigure(config)
        self._remove_all_but(config)
        kept = list(self._states.streams)
        self.config = config
        self.logos.reconfigure(config)
        after = self._streams()
        changed = [
            name
            for name in kept
            if before[name] != after[name] or self._states.streams[name].policy in redefined
        ]
        for name in changed:
            self._supervisor.change(name, after[name])
        self._start_missing()
        self.api_streams.reconfigure(config)
        self.start_discovery()
        self._supervisor.gates.viewings.end_where(
            lambda stream, profile: not may_watch(config.profiles[profile], stream, self.tuners)
        )
        return (
            f"{len(self._states.streams) - len(kept)} stream(s) added, {len(before) - len(kept)} removed, "
            f"{len(changed)} changed, {len(kept) - len(changed)} untouched"
        )

    def _streams(self) -> dict[str, StreamSettings]:
        channels = {name: stream for tuner in self.tuners.values() for name, stream in tuner.streams.items()}
        return channels | self.discovery.streams | self.api_streams.streams | self.config.streams

    def _stop_discovery(self) -> None:
        if self._discovering:
            self._discovering.cancel()

    def _remove_all_but(self, config: Config) -> None:
        gone = self.discovery.reconfigure(config)
        gone += [name for name in self.config.streams if name not in config.streams]
        playlists = _sharing_limits(config)
        for name, playlist in _sharing_limits(self.config).items():
            if (new := playlists.get(name)) and same_but_for_policy(playlist, new):
                self.tuners[name].change_policy(new.policy)
            else:
                gone += self.tuners.pop(name).stop()
        for name in gone:
            # Those who follow its events must not be left with an `allow`.
            self._states.lose(name, Status("ended", "the configuration has changed"))
            self._supervisor.remove(name)

    def _start_missing(self) -> None:
        # Dealt out in order of priority, so that every worker has some streams that it can give up first.
        for name, stream in sorted(self.config.streams.items(), key=lambda item: -item[1].priority):
            if name not in self._states.streams:
                self._supervisor.add(name, stream)
        for name, playlist in _sharing_limits(self.config).items():
            if name not in self.tuners:
                shared = (
                    t.subscription
                    for t in self.tuners.values()
                    if t.provider.settings.with_login == playlist.with_login
                )
                provider = Provider(name, playlist, self.logos.check_logo)
                self.tuners[name] = Tuner(provider, self._supervisor, self._tasks, next(shared, None))


def _sharing_limits(config: Config) -> dict[str, PlaylistSettings]:
    """Returns the playlists, each with the largest `max_active` among those that have its address."""
    limits: dict[str, int] = {}
    for playlist in config.playlists.values():
        limits[playlist.with_login] = max(limits.get(playlist.with_login, 0), playlist.max_active)
    return {
        name: each.model_copy(update={"max_active": limits[each.with_login]})
        for name, each in config.playlists.items()
    }
