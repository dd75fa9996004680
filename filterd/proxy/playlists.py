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


class UrlRange(NamedTuple):
    """A URL, and where a byte range of it begins. An `offset` of None is anywhere."""

    url: str
    offset: int | None = 0


class Encryption(NamedTuple):
    """Where a key of AES-128 is, and the vector to use it with."""

    key: UrlRange
    iv: bytes


@dataclass(frozen=True, slots=True)
class SegmentListing:
    """What a playlist says about reading a segment of `stream`.

    With `drm`, nobody but the player can read it. Segments with the same `clock` belong to one programme, and
    their timestamps can be compared.
    """

    stream: str
    init: UrlRange | None = None
    encryption: Encryption | None = None
    init_encryption: Encryption | None = None
    drm: bool = False
    clock: str = ""


class SegmentTemplate(NamedTuple):
    """A URL split at its counters, of which the first begins at `first`."""

    parts: tuple[str, ...]
    first: int
    listing: SegmentListing


@dataclass(slots=True)
class Playlist:
    """An HLS playlist or a DASH manifest, reduced to the URLs that it names.

    `resources` are its keys and initialisation segments. A master lists other playlists as `children`.
    """

    url: str
    segments: dict[UrlRange, SegmentListing] = field(default_factory=dict)
    templates: dict[SegmentTemplate, None] = field(default_factory=dict)
    resources: set[UrlRange] = field(default_factory=set)
    children: set[str] = field(default_factory=set)
    hls: HlsPlaylist | None = None
    characters: int = 0

    def find(self, place: UrlRange, has_passed: Callable[[UrlRange | None], bool]) -> SegmentListing | None:
        """Returns the listing of the segment at this place, if there is one.

        Of periods that share a template, it is the last that has begun, or one whose header has passed.
        """
        if listing := self.segments.get(place) or self.segments.get(UrlRange(place.url, None)):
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

    def place(self, base: str, reference: str, offset: int | None = 0) -> UrlRange:
        """Resolves a reference. Raises `ValueError` once the playlist has grown too large."""
        url = reference if reference.startswith("data:") else canonical(urljoin(base, reference))
        self.characters += len(url)
        full = len(self.segments) + len(self.resources) > MAX_ENTRIES or len(self.templates) > _MAX_TEMPLATES
        if full or len(url) > MAX_URL or self.characters > 2 * MAX_PLAYLIST_BYTES:
            raise ValueError("the playlist is too large")
        return UrlRange(url, offset)

    def add_resource(self, base: str, reference: str, offset: int = 0) -> UrlRange:
        """Notes a key or an initialisation segment, and returns its place."""
        self.resources.add(place := self.place(base, reference, offset))
        return place
