"""The playlists, keys and initialisation segments that each client has fetched.

They are kept apart by client, so that nobody's playlist can change how another's video is read.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from cachetools import LRUCache

from filterd.ingest.hls.cipher import SegmentCipher
from filterd.ingest.hls.playlist import MAX_URL
from filterd.ingest.hls.segments import inline_data
from filterd.proxy.exchange import Client, Response, UnreadableError, canonical
from filterd.proxy.playlists import Encryption, Playlist, SegmentListing, UrlRange

_PLAYLISTS_EACH = 32
_PLAYLIST_BYTES = 256 << 20
_ENTRY_BYTES = 800
_RESOURCE_BYTES = 128 << 20
_MAX_RESOURCE_BYTES = 1 << 20
_REDIRECT_BYTES = 16 << 20
_ADDED_PARAMETERS = 8
_OVERTAKEN_S = 2.0


def _weight(playlists: list[Playlist]) -> int:
    return sum(
        each.characters + _ENTRY_BYTES * (1 + len(each.segments) + len(each.templates)) for each in playlists
    )


class ClientSessions:
    """Remembers each client's playlists, keys, initialisation segments and redirects."""

    def __init__(self) -> None:
        self._playlists: LRUCache[Client, list[Playlist]] = LRUCache(_PLAYLIST_BYTES, _weight)
        self._resources: LRUCache[tuple[Client, UrlRange], bytes] = LRUCache(
            _RESOURCE_BYTES, lambda data: len(data) + MAX_URL
        )
        self._redirects: LRUCache[tuple[Client, int], str] = LRUCache(
            _REDIRECT_BYTES, lambda url: len(url) + _ENTRY_BYTES
        )
        self._arrived = asyncio.Condition()

    def playlists(self, client: Client) -> list[Playlist]:
        """Returns a client's playlists, the latest first."""
        return self._playlists.get(client, [])

    def add(self, client: Client, playlist: Playlist) -> None:
        """Remembers a playlist.

        The version before stays, since a live playlist drops segments that a player has yet to fetch.
        """
        known = self.playlists(client)
        before = [each for each in known if each.url == playlist.url][:1]
        kept = [playlist, *before, *(each for each in known if each.url != playlist.url)][:_PLAYLISTS_EACH]
        while _weight(kept) > _PLAYLIST_BYTES // 4 and len(kept) > 1:
            kept.pop()
        self._playlists[client] = kept

    def find(self, response: Response) -> SegmentListing | UrlRange | None:
        """Returns how a playlist lists this segment, or the place of a key or initialisation segment."""
        playlists = self.playlists(response.client)

        def has_passed(init: UrlRange | None) -> bool:
            return (response.client, init) in self._resources

        offset = response.content_range.offset if response.content_range else 0
        for url in self._spellings(response) if playlists else ():
            place = UrlRange(url, offset)
            for playlist in playlists:
                if found := place if place in playlist.resources else playlist.find(place, has_passed):
                    return found
        return None

    def follow(self, redirect: Response) -> None:
        """Remembers a redirect, so that its target is known by the URL that a playlist lists."""
        if "Location" in redirect.headers and redirect.client in self._playlists:
            with suppress(ValueError):
                target = hash(canonical(urljoin(redirect.url, redirect.headers["Location"])))
                source = canonical(redirect.url)
                self._redirects[redirect.client, target] = self._redirects.get(
                    (redirect.client, hash(source)), source
                )

    async def keep(self, client: Client, place: UrlRange, data: bytes) -> None:
        if len(data) <= _MAX_RESOURCE_BYTES:
            self._resources[client, place] = data
            async with self._arrived:
                self._arrived.notify_all()

    async def resource(self, client: Client, place: UrlRange, name: str) -> bytes:
        """Returns a key or an initialisation segment that the client has fetched.

        It waits a moment, since a player may ask for that and for a segment at once.
        """
        if place.url.startswith("data:"):
            return inline_data(place.url)
        try:
            async with asyncio.timeout(_OVERTAKEN_S), self._arrived:
                await self._arrived.wait_for(lambda: (client, place) in self._resources)
                return self._resources[client, place]
        except TimeoutError:
            raise UnreadableError(f"its {name} did not pass through the proxy") from None

    async def cipher(self, client: Client, encryption: Encryption) -> SegmentCipher:
        return SegmentCipher(await self.resource(client, encryption.key, "key"), encryption.iv)

    def _spellings(self, response: Response) -> Iterator[str]:
        """Yields a response's URL and the one that led to it.

        Each also comes without parameters that a player may have added.
        """
        own = canonical(response.url)
        for url in filter(None, (own, self._redirects.get((response.client, hash(own))))):
            path, _, query = url.partition("?")
            for dropped in range(min(query.count("&") + 1, _ADDED_PARAMETERS) if query else 0):
                yield f"{path}?{query.rsplit('&', dropped)[0]}"
            yield path
