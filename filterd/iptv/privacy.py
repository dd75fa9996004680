"""Keeps a provider's login from viewers. With it, they could watch every channel unfiltered."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote, unquote

_URL = re.compile(r"\w{1,16}://(?:([^/?#]*)@)?(\[[^\]]*\]|[^/?#:]*)[^/?#]*([^?#]*)(.*)")
_URL_IN_TEXT = re.compile(r"""\b\w{1,16}://[^\s"'<>]*""")
_LOGIN_IN_QUERY = re.compile(
    r"(?i)[?&;](?:u|p|[\w-]{0,32}?(?:user|pass|pwd|token|key|auth|login)\w*)=([^&;#]+)"
)
_LOGIN_IN_PATH = re.compile(r"(?:/live|/movie|/series)?/([^/]+)/([^/]+)/\d+(?:\.\w+)?")  # Xtream Codes
_COMMON_PARTS = {
    "live",
    "movie",
    "series",
    "stream",
    "streams",
    "play",
    "playlist",
    "iptv",
    "channel",
    "channels",
}
_SHORTEST = 4  # anything shorter would be found by chance in every other title


class LoginScrubber:
    """Finds a provider's login, and takes it out of text.

    It learns the login from its usual places in URLs. That may be elsewhere, so doubtful URLs are private.
    """

    def __init__(self, list_urls: Sequence[str], channel_urls: Sequence[str]) -> None:
        """Learns the login from the channels' URLs and `list_urls`, those of the playlist and its guides."""
        self._domains: set[str] = set()
        counts: Counter[str] = Counter()
        for url in channel_urls:
            counts.update(self._learn(url))
        # What differs from channel to channel is a name or an id. The account's login is the same in all.
        logins = {login for login, count in counts.items() if 2 * count >= len(channel_urls)}
        logins = logins.union(*map(self._learn, list_urls))
        self._parts = {unquote(login) for login in logins}.union(*map(_parts, list_urls))
        spellings = {
            form for login in logins for form in (login, unquote(login), quote(unquote(login), safe=""))
        }
        words = sorted((word for word in spellings if len(word) >= _SHORTEST), key=len, reverse=True)
        self._login = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, words)) or '(?!)'})(?![^\W_])")

    def is_public(self, url: str, channel_url: str = "") -> bool:
        """Returns whether a URL is a third party's, and has nothing in common with the provider's."""
        found = _URL.fullmatch(url)
        if not found or found[1] is not None or found[4] or _domain(found[2]) in self._domains:
            return False
        plain = unquote(url)
        return not any(part in plain for part in self._parts | _parts(channel_url))

    def cleared(self, text: str) -> str:
        """Returns the text without private URLs or the login."""
        if "://" in text:
            text = _URL_IN_TEXT.sub(lambda found: found[0] if self.is_public(found[0]) else "", text)
        return self._login.sub("***", text)

    def _learn(self, url: str) -> set[str]:
        """Notes the domain as the provider's, and returns what looks like a login."""
        if not (found := _URL.fullmatch(url)):
            return set()
        self._domains.add(_domain(found[2]))
        in_path = _LOGIN_IN_PATH.fullmatch(found[3])
        logins = {*(found[1] or "").split(":", 1), *_LOGIN_IN_QUERY.findall(found[4])}
        return (logins | {*(in_path.groups() if in_path else ())}) - _COMMON_PARTS - {""}


def _domain(host: str) -> str:
    return ".".join(host.lower().split(".")[-2:])


def _parts(url: str) -> set[str]:
    """Returns whatever in a URL's path or query could be a token."""
    found = _URL.fullmatch(url)
    if not found:
        return set()
    segments = (segment.partition(".")[0] for segment in unquote(found[3]).split("/"))
    values = (unquote(pair.partition("=")[2]) for pair in found[4].split("&"))
    return {part for part in (*segments, *values) if len(part) >= _SHORTEST} - _COMMON_PARTS
