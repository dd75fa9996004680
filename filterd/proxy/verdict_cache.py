"""Has each piece of video judged once, and carries a stream's state from one segment to the next."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Hashable
from dataclasses import dataclass, replace
from hashlib import sha256

from cachetools import LRUCache

from filterd.proxy.jobs import Job, JobKind, JobResult

JobRunner = Callable[[Job], Awaitable[JobResult]]

_RESULT_BYTES = 64 << 20
_ENTRY_BYTES = 500
_TAIL_BYTES = 256 << 20
_MAX_LEAD_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class _Tail:
    """A viewer's latest video, from a segment with a key picture on."""

    init: bytes
    data: bytes
    result: asyncio.Task[JobResult]


class VerdictCache:
    """Runs jobs, and remembers their results by the checksum of their bytes.

    Under the `scheduled` policies a verdict depends on the time of day, and holds for that minute only. A
    picture has no genre, so its verdict depends on it only under those with `scheduled_topics`.
    """

    def __init__(
        self, judge: JobRunner, scheduled: Collection[str] = (), scheduled_topics: Collection[str] = ()
    ) -> None:
        self._judge, self._scheduled, self._scheduled_topics = judge, scheduled, scheduled_topics
        self._known: LRUCache[Hashable, JobResult] = LRUCache(
            _RESULT_BYTES, lambda result: _ENTRY_BYTES + len(result.slate or b"")
        )
        self._running: dict[Hashable, asyncio.Task[JobResult]] = {}
        self._tails: LRUCache[Hashable, _Tail] = LRUCache(
            _TAIL_BYTES, lambda tail: _ENTRY_BYTES + len(tail.data)
        )

    async def of(self, job: Job, viewing: Hashable = None) -> JobResult:
        """Returns a job's result. `viewing` stands for one client's watching of one playlist."""
        before = self._tails.pop(viewing, None)
        if before and before.init != job.init:
            before = None
        tail = _Tail(job.init, job.data, asyncio.create_task(self._after(before, job)))
        if job.kind is JobKind.SEGMENT and len(job.data) <= _MAX_LEAD_BYTES:
            self._tails[viewing] = tail
        result = await asyncio.shield(tail.result)
        continues = before and not result.has_key and self._tails.get(viewing) is tail
        if before and continues and len(before.data) + len(job.data) <= _MAX_LEAD_BYTES:
            self._tails[viewing] = replace(tail, data=before.data + job.data)
        return result

    async def _after(self, before: _Tail | None, job: Job) -> JobResult:
        scheduled = self._scheduled_topics if job.kind is JobKind.PICTURE else self._scheduled
        timed = job.policy in scheduled and job.kind is not JobKind.SILENCE
        minute = time.time() // 60 if timed else None
        key = await asyncio.to_thread(_digest, job), job.kind, job.offset, job.silenced_s, job.policy, minute
        if before and key not in self._known:
            job = replace(job, lead=before.data, lead_ends_blocked=(await before.result).ends_blocked)
        if running := self._running.get(key):
            result = await running
            if result.lasting or not job.lead:
                return result
        if known := self._known.get(key):
            return known
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._run(key, job))
        return await self._running[key]

    async def _run(self, key: Hashable, job: Job) -> JobResult:
        try:
            result = await self._judge(job)
        finally:
            del self._running[key]
        if result.lasting and len(result.slate or b"") < _MAX_LEAD_BYTES:
            self._known[key] = result
        return result


def _digest(job: Job) -> bytes:
    digest = sha256(sha256(job.init).digest())
    digest.update(job.data)
    return digest.digest()
