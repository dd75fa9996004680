"""Passes on an MP4 that is too large to hold, one judged span after another."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from cachetools import LRUCache

from filterd.proxy.body import MAX_RELEASED_BYTES, Body
from filterd.proxy.downloads import JudgedFile, judged, result_of_range
from filterd.proxy.exchange import Client, Response, UnreadableError
from filterd.proxy.jobs import Job, JobKind, JobResult, SampleIndex
from filterd.proxy.verdict_cache import JobRunner

_OVERLAP = 17  # pictures of the next span: its key, and those that may lead it and refer to this one
_BOX_HEADER_BYTES = 16
_MAX_BOXES = 64
_FILE_BYTES = 256 << 20
_SPAN_BYTES = 64 << 20
_ENTRY_BYTES = 1000
_MAX_VIEWINGS = 10_000
_NO_VIDEO = JobResult(has_video=False)

FillBuffer = Callable[[int], Awaitable[None]]
"""Reads until the body's `data` has so many bytes, or the body has ended."""


@dataclass(frozen=True, slots=True)
class LargeFile:
    """The header and index of an MP4 that is too large to hold.

    `header` is the file up to the end of its index. A file without an `index` has no video.
    """

    digest: bytes
    header: bytes
    index: SampleIndex | None


class LargeFiles:
    """The large files that each client has opened, and the checksums of the spans that were judged."""

    def __init__(self) -> None:
        self._files: LRUCache[bytes, LargeFile] = LRUCache(
            _FILE_BYTES,
            lambda file: _ENTRY_BYTES + len(file.header) + (24 * len(file.index.starts) if file.index else 0),
        )
        self._opened: LRUCache[tuple[Client, int, int | None], bytes] = LRUCache(_MAX_VIEWINGS)
        self.spans: LRUCache[tuple[bytes, str, int], tuple[int, JudgedFile]] = LRUCache(
            _SPAN_BYTES, lambda span: _ENTRY_BYTES + len(span[1].digests)
        )

    def of(self, response: Response) -> LargeFile | None:
        return self._files.get(self._opened.get(_key(response), b""))

    async def open(self, response: Response, header: bytes, policy: str, judge: JobRunner) -> LargeFile:
        digest = (await asyncio.to_thread(sha256, header)).digest()
        if (file := self._files.get(digest)) is None:
            result = await judge(Job(policy, header, JobKind.INDEX))
            if result.problem:
                raise UnreadableError(result.problem)
            file = self._files[digest] = LargeFile(digest, header, result.index)
        self._opened[_key(response)] = digest
        return file


async def header_of(body: Body, fill: FillBuffer) -> bytes | None:
    """Reads an MP4 up to the end of its index, or returns None unless a whole index precedes the media."""
    end = 0
    for _ in range(_MAX_BOXES):
        await fill(end + _BOX_HEADER_BYTES)
        start, box = end, bytes(body.data[end : end + _BOX_HEADER_BYTES])
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        if size < 8 or box[4:8] in (b"mdat", b"moof") or not box[4:8].isalpha():
            return None
        await fill(end := start + size)
        if box[4:8] == b"moov":
            header = bytes(body.data[:end])
            return header if len(header) == end and b"\0\0\0\x20trex" not in header else None
    return None


class LargeFileTransfer:
    """Judges and passes on one response with a large file, or a range of it.

    Offsets count from the start of the file.
    """

    def __init__(
        self, files: LargeFiles, file: LargeFile, response: Response, body: Body, fill: FillBuffer
    ) -> None:
        self._files, self._file, self._body, self._fill = files, file, body, fill
        self._base = response.offset  # of the body's `data`
        self.has_erased = False
        self._end = self._base + (response.length or 0)

    async def results(self, policy: str, judge: JobRunner) -> AsyncGenerator[JobResult]:
        """Yields a result for each span, which leaves only if the next is asked for.

        After the last come no pictures.
        """
        index, at = self._file.index, self._base
        if index is None:
            return
        if at < (first := min(int(index.starts[0]), self._end)):
            known = self._file.header[at : self._end]
            if (await self._read(at, first))[: len(known)] != known:
                raise UnreadableError("the file has changed since it was opened")
            at = await self._pass_on(first)
        while at < min(int(index.ends[-1]), self._end):
            stop, result = await self._span(index, at, policy, judge)
            yield result
            at = await self._pass_on(stop)

    async def _span(
        self, index: SampleIndex, at: int, policy: str, judge: JobRunner
    ) -> tuple[int, JobResult]:
        """Returns where the next stretch from `at` ends, and its result."""
        count = len(index.starts)
        number = int(np.searchsorted(index.starts[index.spans], at, "right"))
        following = int(index.spans[number]) if number < len(index.spans) else count
        stop = int(index.starts[following] if following < count else index.ends[-1])
        reach = int(index.ends[min(following + _OVERLAP, count) - 1])
        keys = index.starts[index.keys]
        key = int(keys[place]) if (place := np.searchsorted(keys, at)) < len(keys) else stop
        name = self._file.digest, policy, number
        start, known = self._files.spans.get(name, (stop, None))
        if key == at and reach <= self._end:
            data = await self._read(at, reach)
            result = await judge(Job(policy, data, JobKind.SPAN, self._file.header, offset=at))
            if at <= start and result.lasting:
                self._files.spans[name] = at, await judged(data[: stop - at], result)
            return stop, result
        if known and start <= at:
            stop = min(stop, self._end)
            return stop, await result_of_range(known, at - start, await self._read(at, stop))
        if self._end < index.ends[-1]:
            raise UnreadableError("it is a range that ends among pictures that were not judged")
        await self._erase(index, at, key)
        return key, _NO_VIDEO

    async def _erase(self, index: SampleIndex, at: int, key: int) -> None:
        """Overwrites the pictures between `at` and `key` with zeros.

        A player that has sought begins a little before a key picture, and skips the pictures up to it.
        """
        await self._read(at, key)
        self.has_erased = True
        first, last = np.searchsorted(index.ends, at, "right"), np.searchsorted(index.starts, key)
        for start, end in zip(
            index.starts[first:last].clip(at) - self._base, index.ends[first:last] - self._base, strict=True
        ):
            self._body.data[start:end] = bytes(int(end - start))

    async def _read(self, start: int, end: int) -> bytes:
        await self._fill(end - self._base)
        if len(self._body.data) < end - self._base:
            raise UnreadableError("it is cut short")
        return bytes(memoryview(self._body.data)[start - self._base : end - self._base])

    async def _pass_on(self, stop: int) -> int:
        """Sends on the bytes up to `stop`.

        A little that was judged stays behind, to be given to a proxy that stalls.
        """
        count = max(stop - self._base - MAX_RELEASED_BYTES, 0)
        self._base += await self._body.pass_on(count)
        return stop


def _key(response: Response) -> tuple[Client, int, int | None]:
    return response.client, hash(response.url), response.total
