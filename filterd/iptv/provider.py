"""Fetches a provider's playlist, logos and guides. No error holds a URL."""

import asyncio
import logging
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import aiohttp

from filterd.config import PlaylistSettings
from filterd.errors import SourceError
from filterd.ingest.http import http_request, read_at_most
from filterd.iptv.lineup import Lineup
from filterd.network import Backoff

log = logging.getLogger(__name__)

MAX_PLAYLIST_MIB = 64
MAX_LOGO_MIB = 2
MAX_GUIDE_MIB = 1024
_PIECE = 1 << 16
_AT_ONCE = 4
_SILENCE_S = 60.0  # providers make these files on request, and slowly


class Provider:
    """`lineup` is the last one that could be read. `problem` says why there is none."""

    def __init__(self, name: str, settings: PlaylistSettings) -> None:
        self.name, self.settings = name, settings
        self.lineup: Lineup | None = None
        self.problem = ""
        self.tried = asyncio.Event()
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def keep_current(self) -> None:
        backoff = Backoff(300)
        while True:
            try:
                self.lineup = await self.load()
                log.info("playlist %s: %s", self.name, self.lineup)
                wait_s, backoff = 3600 * self.settings.refresh_h, Backoff(300)
            except SourceError as error:
                log.warning("playlist %s: %s; trying again", self.name, error)
                self.problem, wait_s = str(error), 5 + backoff.after()
            self.tried.set()
            await asyncio.sleep(wait_s)

    async def load(self) -> Lineup:
        if self.settings.scheme:
            async with self._get(self.settings.with_login) as reply:
                content = await read_at_most(reply, MAX_PLAYLIST_MIB)
        else:
            content = await asyncio.to_thread(_read_file, Path(self.settings.with_login))
        return await asyncio.to_thread(Lineup, self.name, self.settings, content)

    async def logo(self, url: str) -> tuple[bytes, str]:
        """The picture and its media type."""
        async with self._turns, self._get(url) as reply:
            if not reply.content_type.startswith("image/"):
                raise SourceError("it is not a picture")
            return await read_at_most(reply, MAX_LOGO_MIB), reply.content_type

    async def guide(self, url: str, lineup: Lineup) -> AsyncGenerator[bytes, None]:
        """XMLTV, piece by piece, cleared of the login that its own links may hold."""
        async with self._get(url) as reply:
            rest, size = b"", 0
            async for piece in _unpacked(reply):
                if not size and not piece.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                    raise SourceError("it is not an XMLTV guide")
                size += len(piece)
                # No URL spans the end of a tag.
                whole, end, rest = (rest + piece).rpartition(b">")
                if size > MAX_GUIDE_MIB << 20 or len(rest) > 1 << 20:
                    raise SourceError(f"it is larger than {MAX_GUIDE_MIB} MiB, or has a text of over 1 MiB")
                text = (whole + end).decode(errors="surrogateescape")
                yield (await asyncio.to_thread(lineup.privacy.cleared, text)).encode(errors="surrogateescape")

    def _get(self, url: str) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return http_request("GET", url, self.settings, _SILENCE_S)


def _read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_PLAYLIST_MIB << 20:
            raise SourceError(f"it is larger than the limit of {MAX_PLAYLIST_MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from None


async def _unpacked(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Guides are often `.xml.gz` files, which HTTP does not unpack."""
    try:
        start = await reply.content.readexactly(2)
        unpacker = zlib.decompressobj(wbits=31) if start == b"\x1f\x8b" else None
        async for piece in reply.content.iter_chunked(_PIECE):
            piece, start = start + piece, b""
            if unpacker is None:
                yield piece
            while unpacker and (unpacked := unpacker.decompress(piece, _PIECE)):
                yield unpacked
                piece = unpacker.unconsumed_tail
    except (zlib.error, asyncio.IncompleteReadError):
        raise SourceError("it is empty or damaged") from None
