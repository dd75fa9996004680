"""Follows what profiles watch: it tells workers how to gate for them, and counts their time."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable

from filterd.classify.genre_tree import OTHER
from filterd.config import Config
from filterd.config.changes import meaning_of_policy
from filterd.core.events import NO_SIGNAL, UNJUDGED, Genre, Mute, Verdict
from filterd.delivery.channels import Channels
from filterd.state.profiles import ProfileStates
from filterd.state.streams import StreamStates
from filterd.worker.messages import ProfileViewing

TICK_S = 1.0
_LONGEST_TICK_S = 5.0  # a daemon that was held up showed nothing meanwhile


class ProfileViewings:
    """The profiles' side of the open channels. `changed` is called with a stream whose worker has news."""

    def __init__(
        self, config: Config, states: StreamStates, tasks: asyncio.TaskGroup, changed: Callable[[str], None]
    ) -> None:
        self._config, self._states, self._changed = config, states, changed
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        self.channels = Channels(states, tasks, changed, lambda profile: self.profiles.refusal(profile))
        self.profiles = ProfileStates(config, self._pass_on)
        self._counting = tasks.create_task(self._count())

    def stop(self) -> None:
        self._counting.cancel()
        self.profiles.save()

    def reconfigure(self, config: Config) -> None:
        self._config = config
        self.end_where(lambda _, profile: profile not in config.profiles)
        self.profiles.reconfigure(config)
        for profile in config.profiles:
            self._pass_on(profile)

    def end_where(self, is_forbidden: Callable[[str, str], bool]) -> None:
        """Cuts a profile off from each stream that it may watch no longer."""
        for stream, profile, _ in self.channels.of_profiles():
            if is_forbidden(stream, profile):
                self.channels.close_for(stream, profile)
                self._changed(stream)

    def of(self, stream: str) -> tuple[ProfileViewing, ...]:
        """Returns what a stream's worker needs to know of the profiles that watch it."""
        config = self._config
        return tuple(
            ProfileViewing(
                profile,
                channel.viewing,
                policy := config.profiles[profile].policy,
                repr(meaning_of_policy(config, policy)),
                self.profiles.refusal(profile),
            )
            for profile, channel in self.channels.of(stream).items()
            if profile in config.profiles
        )

    def take(self, stream: str, event: Verdict | Mute) -> None:
        """Takes a decision of a profile's judge."""
        if event.profile and (channel := self.channels.of(stream).get(event.profile)):
            if isinstance(event, Verdict):
                self._verdicts[stream, event.profile] = event
            if channel.is_watched:
                self.profiles.publish(stream, event)

    def slate_reason(self, stream: str, profile: str) -> str | None:
        """Returns why a profile sees a slate on a stream that it watches, or None if it sees the video."""
        state, own = self._states.streams.get(stream), self._verdicts.get((stream, profile))
        if state is None or state.status.status != "live" or own is None:
            return NO_SIGNAL if state and state.status.status == "offline" else UNJUDGED
        verdicts = own, state.announced if state.forced or not state.monitored else None
        return next((each.reason for each in verdicts if each and each.verdict == "block"), None)

    def _pass_on(self, profile: str) -> None:
        for stream, each, _ in self.channels.of_profiles():
            if each == profile:
                self.channels.follow_override(stream)
                self._changed(stream)

    async def _count(self) -> None:
        while True:
            began_s = time.monotonic()
            await asyncio.sleep(TICK_S)
            watching: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
            channels = {(stream, profile): each for stream, profile, each in self.channels.of_profiles()}
            self._verdicts = {key: verdict for key, verdict in self._verdicts.items() if key in channels}
            for (stream, profile), channel in channels.items():
                if channel.is_watched:
                    watching[profile][stream] = (
                        None if self.slate_reason(stream, profile) else self._genre(stream)
                    )
            self.profiles.count(watching, min(time.monotonic() - began_s, _LONGEST_TICK_S))

    def _genre(self, stream: str) -> str:
        latest = self._states.streams[stream].latest.get("genre")
        return latest.event.genre if latest and isinstance(latest.event, Genre) else OTHER
