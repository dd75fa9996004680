"""What a playlist or manifest says about reading its segments."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urljoin

from filterd.ingest.hls.playlist import MAX_ENTRIES, MAX_PLAYLIST_BYTES, MAX_URL, HlsPlaylist
from filterd.proxy.exchange import canonical

_MAX_TEMPLATES = 2000
_DIGITS = str.maketrans("", "", "0123456789")


class Place(NamedTuple):
    """A URL, and where a byte range of it begins. An `offset` of None is anywhere."""

    url: str
    offset: int | None = 0


class Encryption(NamedTuple):
    """Where a key of AES-128 is, and the vector to use it with."""

    key: Place
    iv: bytes


@dataclass(frozen=True, slots=True)
class Listing:
    """A segment of `stream`. With `drm`, nobody but the player can read it.

    Segments with the same `clock` belong to one programme, and their timestamps can be compared.
    """

    stream: str
    init: Place | None = None
    encryption: Encryption | None = None
    init_encryption: Encryption | None = None
    drm: bool = False
    clock: str = ""


class Template(NamedTuple):
    """A URL split at its counters, of which the first begins at `first`."""

    parts: tuple[str, ...]
    first: int
    listing: Listing


@dataclass(slots=True)
class Playlist:
    """`companions` are its keys and initialisation segments. A master lists other playlists as `children`."""

    url: str
    segments: dict[Place, Listing] = field(default_factory=dict)
    templates: dict[Template, None] = field(default_factory=dict)
    companions: set[Place] = field(default_factory=set)
    children: set[str] = field(default_factory=set)
    hls: HlsPlaylist | None = None
    characters: int = 0

    def find(self, place: Place, has_passed: Callable[[Place | None], bool]) -> Listing | None:
        """Of periods that share a template, it is the last that has begun, or one whose header has passed."""
        if listing := self.segments.get(place) or self.segments.get(Place(place.url, None)):
            return listing
        fitting = []
        for (start, *between, end), first, listing in self.templates if place.offset == 0 else ():
            if place.url.startswith(start) and place.url.endswith(end):
                counters = place.url.removeprefix(start).removesuffix(end)
                if counters.translate(_DIGITS) == "".join(between).translate(_DIGITS):
                    count = re.match(r"\d{1,20}", counters)
                    begun = count and int(count[0]) >= first
                    fitting.append(((first if begun else -1, has_passed(listing.init)), listing))
        return max(fitting, key=lambda each: each[0])[1] if fitting else None

    def place(self, base: str, reference: str, offset: int | None = 0) -> Place:
        """Raises `ValueError` once the playlist has grown too large."""
        url = reference if reference.startswith("data:") else canonical(urljoin(base, reference))
        self.characters += len(url)
        full = len(self.segments) + len(self.companions) > MAX_ENTRIES or len(self.templates) > _MAX_TEMPLATES
        if full or len(url) > MAX_URL or self.characters > 2 * MAX_PLAYLIST_BYTES:
            raise ValueError("the playlist is too large")
        return Place(url, offset)

    def companion(self, base: str, reference: str, offset: int = 0) -> Place:
        self.companions.add(place := self.place(base, reference, offset))
        return place
