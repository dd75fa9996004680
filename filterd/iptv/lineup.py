"""The channels that a playlist offers, under names of our own, and the M3U that viewers get."""

import re
from collections import Counter
from collections.abc import Set
from copy import copy
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from pydantic import ValidationError

from filterd.config import PlaylistSettings, StreamSettings
from filterd.config.values import MAX_NAME
from filterd.core.errors import SourceError
from filterd.ingest.opening import PULLED_SCHEMES
from filterd.iptv.groups import GroupFilter
from filterd.iptv.m3u import M3uEntry, m3u_line, read_m3u
from filterd.iptv.privacy import LoginScrubber

# The others are left out, since they may hold the login, or lead past the gate as `catchup-source` does.
_KEPT = frozenset(
    {"tvg-id", "tvg-name", "tvg-chno", "tvg-shift", "tvg-country", "tvg-language", "tvh-chnum", "tvh-tags"}
    | {"group-title", "channel-id", "channel-number", "tvc-guide-stationid"}
)
_GUIDE_KEYS = ("url-tvg", "x-tvg-url", "tvg-url")
_PULLED = tuple(f"{scheme}://" for scheme in PULLED_SCHEMES)
_WEB = ("http://", "https://")
_SUFFIX_ROOM = 7


@dataclass(frozen=True, slots=True)
class Logo:
    """A channel's logo. One that is not `public` is fetched by filterd on the viewer's behalf."""

    url: str
    public: bool


class Lineup:
    """The channels of one playlist that viewers are offered.

    `channels` are by stream name. `left_out` counts the other entries by cause. `hidden_ids` are the guide's
    ids for the entries outside the chosen groups.
    """

    def __init__(self, name: str, settings: PlaylistSettings, content: bytes) -> None:
        self._name, self._settings = name, settings
        header, entries = read_m3u(content)
        self.channels: dict[str, M3uEntry] = {}
        self.logos: dict[str, Logo] = {}
        self.left_out: Counter[str] = Counter()
        self.hidden_ids: set[str] = set()
        own_guide = [settings.guide.get_secret_value()] if settings.guide else []
        listed = (
            url.strip() for key in _GUIDE_KEYS for url in re.split(r",(?=\s*http)", header.get(key, ""))
        )
        self.guides = [url for url in dict.fromkeys(listed) if url.startswith(_WEB)]
        self.scrubber = scrubber = LoginScrubber(
            [settings.with_login, *self.guides, *own_guide], [entry.url for entry in entries]
        )
        self.guides = own_guide or self.guides
        self._header = {key: scrubber.cleared(value) for key, value in header.items() if key == "tvg-shift"}
        self._repeats: Counter[str] = Counter()
        groups = GroupFilter(settings.groups, settings.hide_groups)
        offers = cache(groups.offers)
        for entry in entries:
            offered = offers(entry.attributes.get("group-title", ""), entry.own_group)
            if not entry.url.lower().startswith(_PULLED):  # a provider must not make us open a file
                self.left_out["of a kind that filterd does not pull"] += 1
            elif entry.attributes.get("radio", "").lower() == "true":
                self.left_out["radio"] += 1
            elif not offered:
                self.left_out["not in the chosen groups"] += 1
                self.hidden_ids.add(entry.attributes.get("tvg-id", ""))
            else:
                self._add(entry)
        self.warnings = groups.warnings
        if not self.channels:
            raise SourceError("; ".join([f"it has {self}", *self.warnings]))

    def __str__(self) -> str:
        left_out = ", ".join(f"{count} {cause}" for cause, count in self.left_out.items())
        return f"{len(self.channels)} channel(s){left_out and '; left out: '}{left_out}"

    def only(self, names: Set[str]) -> Lineup:
        """Returns a lineup of these channels alone."""
        part = copy(self)
        part.channels = {name: entry for name, entry in self.channels.items() if name in names}
        others = (entry for name, entry in self.channels.items() if name not in names)
        part.hidden_ids = self.hidden_ids | {entry.attributes.get("tvg-id", "") for entry in others}
        return part

    def stream(self, name: str) -> StreamSettings:
        """Returns the settings with which a channel is pulled.

        The playlist's own login is not passed on: channels may be on anybody's server.
        """
        entry, settings = self.channels[name], self._settings
        passed_on = settings.model_dump(
            include={*settings.PASSED_ON, "ca_file", "verify_tls", "user_agent", "referer"}
        )
        headers = settings.headers | entry.headers
        try:
            return StreamSettings.model_validate({"url": entry.url, **passed_on, "headers": headers})
        except ValidationError:
            raise SourceError("the playlist has no valid URL for this channel") from None

    def m3u(self, base: str, query: str, hls: bool = False) -> str:
        """Returns the playlist that viewers get. Our own URLs are `base`, a path and `query`."""
        header = dict(self._header)
        if self.guides:
            own = f"{base}/{quote(self._name)}/guide"
            urls = (f"{own}/{number}.xml{query}" for number in range(len(self.guides)))
            header["url-tvg"] = header["x-tvg-url"] = ",".join(urls)
        lines = [m3u_line("#EXTM3U", header)]
        for name, entry in self.channels.items():
            own, attributes = f"{base}/{quote(name)}", entry.attributes
            if logo := self.logos.get(name):
                attributes = attributes | {"tvg-logo": logo.url if logo.public else f"{own}/logo{query}"}
            lines += (
                m3u_line("#EXTINF:-1", attributes, entry.title),
                f"{own}{'/index.m3u8' if hls else '.ts'}{query}",
            )
        return "\n".join([*lines, ""])

    def _add(self, entry: M3uEntry) -> None:
        given, cleared = entry.attributes, self.scrubber.cleared
        entry.attributes = {key: cleared(value) for key, value in given.items() if key in _KEPT}
        entry.title = cleared(entry.title).strip() or entry.attributes.get("tvg-name") or "Channel"
        name = self._name_for(entry.title)
        self.channels[name] = entry
        if (logo := given.get("tvg-logo") or given.get("logo", "")).startswith(_WEB):
            # The last part of the path is the channel's id, after which its logo is often named.
            without_id = re.sub(r"/[^/?]*(?=\?|$)", "", entry.url, count=1)
            self.logos[name] = Logo(logo, self.scrubber.is_public(logo, without_id))

    def _name_for(self, title: str) -> str:
        """Makes a stream's name from a channel's title.

        The title stays the same when the provider changes its order, servers or tokens.
        """
        words = "-".join(re.findall(r"\w+", title.lower().replace("+", " plus "))) or "channel"
        name = f"{self._name}.{words}"[: MAX_NAME - _SUFFIX_ROOM]
        self._repeats[name] += 1
        return name if self._repeats[name] == 1 else f"{name}.{self._repeats[name]}"
