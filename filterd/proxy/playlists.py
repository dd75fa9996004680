"""What a playlist or manifest says about reading its segments."""

from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urljoin

from filterd.proxy.exchange import canonical

MAX_PLAYLIST_BYTES = 8 << 20
MAX_ENTRIES = 50_000
_MAX_TEMPLATES = 2000
MAX_URL = 8192
_DIGITS = str.maketrans("", "", "0123456789")


class Place(NamedTuple):
    """A URL, and where a byte range of it begins. An `offset` of None is anywhere."""

    url: str
    offset: int | None = 0


@dataclass(frozen=True, slots=True)
class Listing:
    """A segment of `stream`. `key` is that of AES-128. With `drm`, nobody but the player can read it."""

    stream: str
    init: Place | None = None
    key: Place | None = None
    iv: bytes = b""
    drm: bool = False


@dataclass(slots=True)
class Playlist:
    """`companions` are its keys and initialisation segments. A template is split at its counters."""

    url: str
    segments: dict[Place, Listing] = field(default_factory=dict)
    templates: list[tuple[list[str], Listing]] = field(default_factory=list)
    companions: set[Place] = field(default_factory=set)
    characters: int = 0

    def find(self, place: Place) -> Listing | None:
        if listing := self.segments.get(place) or self.segments.get(Place(place.url, None)):
            return listing
        for (first, *between, last), listing in self.templates if place.offset == 0 else ():
            if place.url.startswith(first) and place.url.endswith(last):
                counters = place.url.removeprefix(first).removesuffix(last)
                if counters.translate(_DIGITS) == "".join(between).translate(_DIGITS):
                    return listing
        return None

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
