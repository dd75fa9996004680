"""Fetches a provider's playlist, logos and guides. No error holds a URL."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from pathlib import Path

import aiohttp

from filterd.config import PlaylistSettings
from filterd.core.errors import SourceError
from filterd.core.network import Backoff
from filterd.ingest.address import Address
from filterd.ingest.http import http_request, read_at_most
from filterd.iptv.guide import GuideFilter
from filterd.iptv.lineup import Lineup

log = logging.getLogger(__name__)

MAX_PLAYLIST_MIB = 64
MAX_LOGO_MIB = 2
_GUIDE_BATCH_BYTES = 1 << 20
_PIECE = 1 << 16
_AT_ONCE = 4
_SILENCE_S = 60.0  # providers make these files on request, and slowly

LogoCheck = Callable[[str, bytes, str], Awaitable[tuple[bytes, str]]]
"""Takes a policy's name, a picture and its media type, and gives what may be shown."""


class Provider:
    """Fetches one provider's playlist, logos and guides.

    `lineup` is the last playlist that could be read. `problem` says why there is none.
    """

    def __init__(self, name: str, settings: PlaylistSettings, check_logo: LogoCheck | None = None) -> None:
        self.name, self.settings, self._check_logo = name, settings, check_logo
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
                for warning in self.lineup.warnings:
                    log.warning("playlist %s: %s", self.name, warning)
                wait_s, backoff = 3600 * self.settings.refresh_h, Backoff(300)
            except SourceError as error:
                log.warning("playlist %s: %s; trying again", self.name, error)
                self.problem, wait_s = str(error), 5 + backoff.after()
            self.tried.set()
            await asyncio.sleep(wait_s)

    async def load(self) -> Lineup:
        content = bytearray()
        async with aclosing(self._pieces(self.settings.with_login)) as pieces:
            async for piece in pieces:
                content += piece
                if len(content) > MAX_PLAYLIST_MIB << 20:
                    raise SourceError(f"it is larger than the limit of {MAX_PLAYLIST_MIB} MiB")
        return await asyncio.to_thread(Lineup, self.name, self.settings, bytes(content))

    async def logo(self, url: str, further_policy: str | None = None) -> tuple[bytes, str]:
        """Fetches a logo and has it judged. Returns what may be shown, and its media type."""
        assert self._check_logo
        async with self._turns:
            async with self._get(url) as reply:
                if not reply.content_type.startswith("image/"):
                    raise SourceError("it is not a picture")
                logo = await read_at_most(reply, MAX_LOGO_MIB)
            shown = await self._check_logo(self.settings.policy, logo, reply.content_type)
            return await self._check_logo(further_policy, *shown) if further_policy else shown

    async def guide(self, url: str, lineup: Lineup) -> AsyncGenerator[bytes]:
        """Yields XMLTV in pieces. A small guide comes in one, so its faults are known before it leaves."""
        guide, ready = await asyncio.to_thread(GuideFilter, lineup), bytearray()
        async with aclosing(self._pieces(url)) as pieces:
            async for piece in pieces:
                entries = guide.feed(piece)
                while (text := await asyncio.to_thread(next, entries, None)) is not None:
                    ready += text
                    if len(ready) > _GUIDE_BATCH_BYTES:
                        yield bytes(ready)
                        ready.clear()
        yield bytes(ready) + guide.finish()

    async def _pieces(self, url: str) -> AsyncGenerator[bytes]:
        """Yields the bytes at a URL. `url` may be a file's path only if it comes from the configuration."""
        if Address.of(url).scheme:
            async with self._get(url) as reply:
                async for piece in reply.content.iter_chunked(_PIECE):
                    yield piece
            return
        try:
            with Path(url).open("rb") as file:
                while piece := await asyncio.to_thread(file.read, _PIECE):
                    yield piece
        except OSError as error:
            raise SourceError(f"{url}: {error.strerror}") from None

    def _get(self, url: str) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return http_request("GET", url, self.settings, _SILENCE_S)
