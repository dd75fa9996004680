"""Reads bodies within the limits on their size, their time and the memory that all of them take."""

import asyncio
import time

from filterd.config.schema import ProxySettings
from filterd.ingest.signatures import HEAD_BYTES
from filterd.proxy import sniff
from filterd.proxy.body import Body
from filterd.proxy.exchange import Response, UnreadableError

_MB = 1_000_000
_HELD_BYTES = 1000 * _MB
_MAX_PACKED_HEAD_BYTES = 1 << 18  # Zstandard gives nothing until a whole block has come


class BodyReader:
    """Reads bodies within the limits. Call `release` for each body that it was given."""

    def __init__(self, settings: ProxySettings) -> None:
        self.max_bytes = settings.max_mb * _MB
        self._timeout_s = settings.timeout_s
        self._held: dict[Body, int] = {}

    def release(self, body: Body) -> None:
        self._held.pop(body, None)

    def too_large(self, limit: int | None = None) -> UnreadableError:
        return UnreadableError(f"it is larger than {(limit or self.max_bytes) // _MB} MB")

    async def whole(self, response: Response, body: Body, limit: int | None = None) -> bytes:
        """Reads all of the body, without its Content-Encoding."""
        limit = limit or self.max_bytes
        if response.streamed or (response.length or 0) > limit:
            raise self.too_large(limit)
        deadline_s = time.monotonic() + self._timeout_s
        while not body.ended:
            if len(body.data) > limit:
                raise self.too_large(limit)
            if response.length is None and time.monotonic() > deadline_s:
                raise UnreadableError(f"it had not ended after {self._timeout_s:g} s")
            await self._more(body)
        if "Content-Encoding" not in response.headers:
            return bytes(body.data)
        data = await asyncio.to_thread(sniff.unpacked, response, body.data, limit + 1)
        if len(data) > limit:
            raise self.too_large(limit)
        self._hold(body, len(data))
        return data

    async def fill(self, body: Body, count: int) -> None:
        """Reads until the body's `data` has so many bytes, or it has ended."""
        if count > self.max_bytes:
            raise UnreadableError(f"its index or a span of it is larger than {self.max_bytes // _MB} MB")
        while len(body.data) < count and not body.ended:
            await self._more(body)

    async def _more(self, body: Body) -> None:
        self._hold(body, len(body.data))
        async with asyncio.timeout(self._timeout_s):
            await body.more()

    def _hold(self, body: Body, size: int) -> None:
        self._held[body] = size
        if sum(self._held.values()) > max(_HELD_BYTES, 2 * self.max_bytes):
            raise UnreadableError("too much video is waiting to be judged")


async def head_of(response: Response, body: Body) -> bytes:
    """Reads enough of the body to tell what it is."""
    head = b""
    while not (body.ended or sniff.says_enough(response, head)):
        if len(body.data) > _MAX_PACKED_HEAD_BYTES:
            raise UnreadableError("its Content-Encoding hides how it begins")
        await body.more()
        try:
            head = sniff.unpacked(response, body.data, 4 * HEAD_BYTES)
        except UnreadableError:  # a client cannot unpack it either, but may take it as it is
            head = bytes(body.data)
    return head
