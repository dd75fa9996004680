"""Remembers which URLs are video, so that a byte range of one can be checked against what was judged."""

import asyncio
from dataclasses import dataclass
from hashlib import sha256

from cachetools import LRUCache

from filterd.proxy.exchange import Response, UnreadableError
from filterd.proxy.jobs import JobResult

_BLOCK = 4096
_DIGEST = 8
_KEPT_BYTES = 64 << 20
_ENTRY_BYTES = 1000


@dataclass(frozen=True, slots=True)
class JudgedFile:
    """The result on a file, with its length and a checksum for each of its blocks."""

    result: JobResult
    length: int
    digests: bytes


class Downloads:
    """The URLs that are known to be video, each with its `JudgedFile` once there is one."""

    def __init__(self) -> None:
        self._files: LRUCache[tuple[int, str], JudgedFile | None] = LRUCache(
            _KEPT_BYTES, lambda file: _ENTRY_BYTES + (len(file.digests) if file else 0)
        )

    def is_video(self, response: Response, policy: str) -> bool:
        return _key(response, policy) in self._files

    def note(self, response: Response, policy: str) -> None:
        """Remembers that this URL is video.

        The middle of one looks like nothing, so its URL must give it away.
        """
        self._files.setdefault(_key(response, policy), None)

    async def add(self, response: Response, policy: str, data: bytes, result: JobResult) -> None:
        self._files[_key(response, policy)] = await judged(data, result)

    def whole(self, response: Response, policy: str) -> JudgedFile | None:
        """Returns the judged file of which this response claims to be a part."""
        file = self._files.get(_key(response, policy))
        return (
            file if file and response.content_range and response.content_range.total == file.length else None
        )


async def judged(data: bytes, result: JobResult) -> JudgedFile:
    return JudgedFile(result, len(data), await asyncio.to_thread(_digests, data))


async def result_of_range(file: JudgedFile, offset: int, data: bytes) -> JobResult:
    """Returns the file's result for a range of it. Every whole block must be the one that was judged."""
    skipped = -offset % _BLOCK
    digests = await asyncio.to_thread(_digests, data[skipped:])
    if digests and not file.digests.startswith(digests, (offset + skipped) // _BLOCK * _DIGEST):
        raise UnreadableError("the file has changed since it was judged")
    return file.result


def _key(response: Response, policy: str) -> tuple[int, str]:
    return hash(response.url), policy


def _digests(data: bytes) -> bytes:
    starts = range(0, len(data) - _BLOCK + 1, _BLOCK)
    return b"".join(sha256(data[start : start + _BLOCK]).digest()[:_DIGEST] for start in starts)
