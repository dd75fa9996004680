"""Which streams and channels a profile may watch."""

from collections.abc import Callable, Mapping
from functools import cache

from filterd.config.profiles import ProfileSettings
from filterd.iptv.groups import matcher
from filterd.iptv.lineup import Lineup
from filterd.iptv.m3u import M3uEntry
from filterd.iptv.tuner import Tuner


def may_watch(profile: ProfileSettings, stream: str, tuners: Mapping[str, Tuner]) -> bool:
    playlist, dot, _ = stream.partition(".")
    if not (tuner := tuners.get(playlist) if dot else None):
        return matcher(profile.streams)(stream)
    channel, lineup = tuner.channel_of(stream), tuner.provider.lineup
    entry = lineup.channels.get(channel) if lineup else None
    return has_playlist(profile, playlist) and _channel_test(profile)(channel, entry)


def has_playlist(profile: ProfileSettings, playlist: str) -> bool:
    return matcher(profile.playlists)(playlist)


def lineup_for(profile: ProfileSettings, lineup: Lineup) -> Lineup:
    """Returns the part of a lineup that the profile is offered."""
    has_channel = _channel_test(profile)
    return lineup.only({name for name, entry in lineup.channels.items() if has_channel(name, entry)})


def _channel_test(profile: ProfileSettings) -> Callable[[str, M3uEntry | None], bool]:
    if (profile.groups, profile.channels) == (None, None):
        return lambda *_: True
    in_group, is_named = cache(matcher(profile.groups or ())), matcher(profile.channels or ())
    return lambda name, entry: (
        entry is not None
        and (
            in_group(entry.attributes.get("group-title", ""), entry.own_group) or is_named(name, entry.title)
        )
    )
