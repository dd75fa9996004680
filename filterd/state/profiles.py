"""The present state of every profile: what it watches, for how long, and whether it may."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Protocol

from filterd.config import Config
from filterd.core.events import (
    CURFEW,
    PAUSED,
    TIME_UP,
    Event,
    Mute,
    Profile,
    StreamEvent,
    Verdict,
    format_time,
)
from filterd.policy.settings import PolicySettings
from filterd.state.profile_records import ProfileRecord, ProfileRecords, WatchedDay

_NEWS_S = 60  # of watching, after which the time is published and saved again


class ProfileListener(Protocol):
    """Anything that follows the profiles. Neither of its methods may wait."""

    def publish_for_profile(self, profile: str, published: StreamEvent[Event]) -> None: ...

    def forget_profile(self, profile: str) -> None: ...


class ProfileStates:
    """The state of every profile. `on_refusal` is told of one whose `refusal` is no longer the same."""

    def __init__(
        self,
        config: Config,
        on_refusal: Callable[[str], None],
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.latest: dict[str, Profile] = {}
        self._config, self._on_refusal, self._now = config, on_refusal, now
        self._path = config.state_dir / "profiles.json"
        self._records = ProfileRecords.load(self._path)
        self._listeners: list[ProfileListener] = []
        self._refusals: dict[str, str | None] = {}
        self._watching: Mapping[str, Mapping[str, str | None]] = {}
        self.reconfigure(config)

    def subscribe(self, listener: ProfileListener) -> None:
        self._listeners.append(listener)
        for profile, event in self.latest.items():
            listener.publish_for_profile(profile, StreamEvent("", event))

    def reconfigure(self, config: Config) -> None:
        """Takes a new configuration, and drops the record of each profile that has been removed."""
        gone, self._config = self.latest.keys() - config.profiles.keys(), config
        for profile in gone:
            del self.latest[profile], self._refusals[profile], self._records.profiles[profile]
            for listener in self._listeners:
                listener.forget_profile(profile)
        for profile in config.profiles:
            self._update(profile)
        if gone:
            self.save()

    def refusal(self, profile: str) -> str | None:
        """Returns why the profile may watch nothing just now, if that is so."""
        return self._refusals.get(profile, PAUSED)

    def record(self, profile: str) -> ProfileRecord:
        return self._records.profiles.setdefault(profile, ProfileRecord())

    def pause(self, profile: str, paused: bool, duration_s: float | None = None) -> None:
        record = self.record(profile)
        record.paused = paused
        record.paused_until = self._now() + timedelta(seconds=duration_s) if duration_s else None
        self._update(profile)
        self.save()

    def give_time(self, profile: str, duration_s: float) -> None:
        """Adds to today's allowance, lifts a curfew for as long, and ends a pause."""
        record, today, now = self.record(profile), self._today(profile), self._now()
        overdrawn_s = -min(self._left_s(profile) or 0, 0)
        today.extra_s += duration_s + overdrawn_s
        record.lifted_until = max(record.lifted_until or now, now) + timedelta(seconds=duration_s)
        self.pause(profile, False)

    def count(self, watching: Mapping[str, Mapping[str, str | None]], seconds: float) -> None:
        """Takes each profile's streams over the last seconds, each with its genre or None at a slate.

        Several screens at once count once, and share that time.
        """
        self._watching = watching
        for profile in self._config.profiles:
            genres = [genre for genre in watching.get(profile, {}).values() if genre]
            for genre in genres if not self._refusals[profile] else ():
                watched = self._today(profile).genres
                watched[genre] = watched.get(genre, 0) + seconds / len(genres)
            if self._update(profile):
                self.save()

    def publish(self, stream: str, event: Verdict | Mute) -> None:
        """Passes on what was decided under a profile's own policy."""
        if event.profile in self._config.profiles:
            self._tell(event.profile, StreamEvent(stream, event))

    def save(self) -> None:
        if self._records.profiles or self._path.exists():
            self._records.save(self._path)

    def _policy(self, profile: str) -> PolicySettings:
        return self._config.policies[self._config.profiles[profile].policy]

    def _today(self, profile: str) -> WatchedDay:
        return self.record(profile).day(self._now().astimezone(self._policy(profile).timezone).date())

    def _left_s(self, profile: str) -> float | None:
        allowance_min, today = self._policy(profile).allowance_min, self._today(profile)
        return None if allowance_min is None else 60 * allowance_min + today.extra_s - today.watched_s

    def _refusal_now(self, profile: str) -> str | None:
        record, now, left_s = self.record(profile), self._now(), self._left_s(profile)
        if record.paused and now < (record.paused_until or datetime.max.replace(tzinfo=UTC)):
            return PAUSED
        curfew = None if now < (record.lifted_until or now) else self._policy(profile).all_rules.curfew(now)
        return curfew or (TIME_UP if left_s is not None and left_s <= 0 else None)

    def _update(self, profile: str) -> bool:
        """Brings a profile up to date, and returns whether there was news."""
        refusal, watching = self._refusal_now(profile), tuple(sorted(self._watching.get(profile, ())))
        record, left_s, before = self.record(profile), self._left_s(profile), self.latest.get(profile)
        event = self.latest[profile] = Profile(
            profile,
            CURFEW
            if refusal and refusal.startswith(CURFEW)
            else refusal or ("watching" if watching else "idle"),
            watching,
            round(self._today(profile).watched_s),
            None if left_s is None else max(round(left_s), 0),
            format_time(record.paused_until) if refusal == PAUSED and record.paused_until else None,
        )
        if self._refusals.get(profile, "") != refusal:
            self._refusals[profile] = refusal
            self._on_refusal(profile)
        if news := before is None or _coarse(before) != _coarse(event):
            self._tell(profile, StreamEvent("", event))
        return news

    def _tell(self, profile: str, published: StreamEvent[Event]) -> None:
        for listener in self._listeners:
            listener.publish_for_profile(profile, published)


def _coarse(event: Profile) -> Profile:
    """Returns an event without the seconds that pass between two that are published."""
    allowed_s = None if event.left_s is None else round((event.watched_s + event.left_s) / _NEWS_S)
    return replace(event, watched_s=event.watched_s // _NEWS_S, left_s=allowed_s)
