"""A response's body as ICAP carries it: in chunks, with a pause after the preview."""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from filterd.proxy.exchange import Reply

SILENT_S = 900.0
LAST_CHUNK = b"0\r\n\r\n"
_READ_BYTES = 1 << 18
_LINGER_S = 5.0
_FULL_BUFFER_BYTES = 61_000  # Squid's 64 KiB, less the preview
_FIRST_STALL_S = 0.002
_LATER_STALL_S = 0.1
MAX_RELEASED_BYTES = 176  # less than one packet of a transport stream, in whole blocks of AES


def chunk(data: bytes | bytearray) -> bytes:
    return b"".join([b"%x\r\n" % len(data), data, b"\r\n"]) if data else b""


class Body:
    """The body of one ICAP request, read no further than it is needed. `data` is what has come so far.

    Once its buffer has been full, Squid may read no more of a response until its client is given something
    (Squid's bug 5352). So if it falls silent then, the reply is begun with the headers of `opening`, and at
    each further silence one more byte is `released`. With no `opening`, nothing goes out early. The released
    bytes are the first of `data`, or of `releasable` if the reply is to begin otherwise.
    """

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        begin: Callable[[Reply], None],
        previewed: bool,
    ) -> None:
        self.data = bytearray()
        self.ended = self.has_passed = False
        self.in_preview = previewed
        self.opening: Reply | None = None
        self.opened: Reply | None = None
        self.released = b""
        self.releasable: bytes | None = None
        self._reader, self._writer, self._begin = reader, writer, begin
        self._left = 0
        self._paused = False
        self._sizes: deque[int] = deque(maxlen=3)

    async def more(self) -> None:
        """Adds to `data`, or sets `ended`. Once this goes past the preview, Squid wants the body back."""
        if self._paused:
            self._writer.write(b"ICAP/1.0 100 Continue\r\n\r\n")
            self._paused = self.in_preview = False
        async with asyncio.timeout(SILENT_S):
            if not self._left:
                line = await self._next_line()
                if not (size := re.match(rb"[0-9a-fA-F]{1,15}\b", line)):
                    raise ValueError("a chunk has no size")
                self._left = int(size[0], 16)
                self._sizes.append(self._left)
                if not self._left:
                    await self._reader.readuntil(b"\r\n")
                    self._paused = self.in_preview and b"ieof" not in line
                    self.ended = not self._paused
                    return
            piece = await self._reader.readexactly(min(self._left, _READ_BYTES))
            self.data += piece
            self._left -= len(piece)
            if not self._left:
                await self._reader.readexactly(2)

    async def pass_on(self, count: int) -> int:
        """Sends the first bytes of `data` and forgets them. Returns how many: none if the proxy keeps a copy.

        It waits for those before them to be taken, so that the next can be judged in the meantime.
        """
        if self.opening is None or count <= len(self.released):
            return 0
        while self.in_preview and not self.ended:
            await self.more()
        if self.opened is None:
            self._open(self.opening)
        async with asyncio.timeout(SILENT_S):
            await self._writer.drain()
        self._writer.write(chunk(self.data[len(self.released) : count]))
        del self.data[:count]
        self.released, self.releasable, self.has_passed = b"", None, True
        return count

    async def discard(self) -> None:
        """Reads what the proxy is still sending."""
        async with asyncio.timeout(_LINGER_S):
            while not self.ended and not self._paused:
                self.data.clear()
                await self.more()

    def _open(self, reply: Reply) -> None:
        self.opened = reply
        self._begin(reply)

    async def _next_line(self) -> bytes:
        if self.opening and max(self._sizes, default=0) >= _FULL_BUFFER_BYTES:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LATER_STALL_S if self.opened else _FIRST_STALL_S):
                    return await self._reader.readuntil(b"\r\n")
            self._sizes.clear()
            if self.opened is None:
                self._open(self.opening)
            elif len(self.released) < MAX_RELEASED_BYTES:
                known, count = self.data if self.releasable is None else self.releasable, len(self.released)
                self.released = bytes(known[: count + 1])
                self._writer.write(chunk(self.released[count:]))
        return await self._reader.readuntil(b"\r\n")
