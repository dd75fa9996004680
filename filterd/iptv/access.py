"""Which streams and channels a profile may watch."""

from collections.abc import Mapping

from filterd.config.profiles import ProfileSettings
from filterd.iptv.groups import GroupFilter
from filterd.iptv.lineup import Lineup
from filterd.iptv.m3u import M3uEntry
from filterd.iptv.tuner import Tuner


def may_watch(profile: ProfileSettings, stream: str, tuners: Mapping[str, Tuner]) -> bool:
    playlist, dot, _ = stream.partition(".")
    if not (tuner := tuners.get(playlist) if dot else None):
        return _matches(profile.streams, stream)
    channel, lineup = tuner.channel_of(stream), tuner.provider.lineup
    entry = lineup.channels.get(channel) if lineup else None
    return has_playlist(profile, playlist) and _has_channel(profile, channel, entry)


def has_playlist(profile: ProfileSettings, playlist: str) -> bool:
    return _matches(profile.playlists, playlist)


def lineup_for(profile: ProfileSettings, lineup: Lineup) -> Lineup:
    """Returns the part of a lineup that the profile is offered."""
    return lineup.only(
        {name for name, entry in lineup.channels.items() if _has_channel(profile, name, entry)}
    )


def _has_channel(profile: ProfileSettings, name: str, entry: M3uEntry | None) -> bool:
    if entry is None or (profile.groups, profile.channels) == (None, None):
        return (profile.groups, profile.channels) == (None, None)
    in_group = _matches(profile.groups or (), entry.attributes.get("group-title", ""), entry.own_group)
    return in_group or _matches(profile.channels or (), name, entry.title)


def _matches(patterns: tuple[str, ...] | None, *names: str) -> bool:
    return GroupFilter(patterns, ()).offers(*names)
