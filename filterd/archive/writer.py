"""Writes what the daemon sees to the archive, in batches. Nothing waits for it, and it may fail."""

import asyncio
import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from filterd.archive.proxy_history import ProxyHistory
from filterd.archive.recorder import AllowedShot, ArchiveBatch
from filterd.archive.store import ArchiveError, ArchiveStore
from filterd.archive.store_thread import StoreThread
from filterd.archive.stream_history import StreamHistory
from filterd.config import ArchiveSettings
from filterd.core.events import PROXY, Event, Media, Mute, Profile, StreamEvent, Verdict
from filterd.core.network import Backoff
from filterd.core.picture import Image
from filterd.core.timeline import TimelineSpan
from filterd.features.fingerprint import Fingerprints
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)

_WRITE_EVERY_S = 1.0
_BLOCKS_EVERY_S = 5.0
_PRUNE_EVERY_S = 60.0
_MAX_WAITING = 10_000
_MAX_PENDING_OUTLINES = 32
_FAULT_SHOWN_S = 600.0
_FAULTS_OF_THE_FILE = (sqlite3.DatabaseError, sqlite3.OperationalError)

PendingWrite = tuple[str, Callable[[ArchiveStore], None]]  # a stream, and something to write about it


@dataclass(frozen=True, slots=True)
class PendingOutline:
    """A shot that waits for its outline."""

    stream: str
    at: float
    start_s: float
    frames: Image


class ArchiveWriter:
    """The listener on the event bus that writes the archive.

    While the disk fails, `error` says how, and the newest entries are kept.
    """

    def __init__(self, settings: ArchiveSettings, store_thread: StoreThread, states: StreamStates) -> None:
        self.error: str | None = None
        self.dropped = 0
        self.on_erase: Callable[[str], None] = lambda _: None
        self.pending_outlines: asyncio.Queue[PendingOutline] = asyncio.Queue(_MAX_PENDING_OUTLINES)
        self._settings, self._store_thread, self._states = settings, store_thread, states
        self._streams: dict[str, StreamHistory] = {}
        self._proxy = ProxyHistory()
        self._waiting: deque[PendingWrite] = deque()
        self._writing = asyncio.Lock()
        self._shown_until_s = -math.inf

    @property
    def standing(self) -> set[str]:
        """The ids of the blocks and overrides that have not ended."""
        timelines = (timeline for stream in self._streams.values() for timeline in stream.timelines)
        return {timeline.standing.id for timeline in timelines if timeline.standing}

    def publish(self, published: StreamEvent[Event]) -> None:
        with self._contained():
            self._put_event(published)
            self.put_spans(self._history_of(published.stream).add_published(published))

    def publish_judged(self, published: StreamEvent[Verdict]) -> None:
        with self._contained():
            self.put_spans(self._history_of(published.stream).add_judged(published))

    def publish_for_profile(self, profile: str, published: StreamEvent[Event]) -> None:
        """Keeps the blocks of a profile's own policy, until it no longer watches that stream."""
        with self._contained():
            event = published.event
            if isinstance(event, Profile):
                self._end_blocks_of(profile, but=event.watching)
            elif isinstance(event, Verdict | Mute):
                self.put_spans(self._history_of(published.stream).add_for_profile(profile, published))

    def publish_proxy_block(self, published: StreamEvent[Media]) -> None:
        with self._contained():
            self.put_spans([span := self._proxy.add(published)])
            if span.id == published.id:
                self._put_event(published)

    def forget_profile(self, profile: str) -> None:
        self._end_blocks_of(profile)

    def _end_blocks_of(self, profile: str, but: Collection[str] = ()) -> None:
        for name, stream in self._streams.items():
            if name not in but:
                self.put_spans(stream.end_for_profile(profile))

    def forget(self, stream: str) -> None:
        """Ends the standing block of a stream that has been removed. Its history stays."""
        if known := self._streams.pop(stream, None):
            self.put_spans(known.reach_now())

    def put_spans(self, spans: Iterable[TimelineSpan]) -> None:
        for span in spans:
            self._put(span.stream, partial(ArchiveStore.put_span, span=replace(span)))

    def add_fingerprints(self, name: str, frames: Fingerprints, by_genre: bool) -> None:
        at = self._history_of(name).origin + float(frames["position_s"][-1])
        self._put(name, lambda store: store.add_fingerprints(name, at, frames.tobytes(), by_genre))

    def add_description(self, name: str, position_s: float, words: Iterable[str]) -> None:
        at = self._history_of(name).origin + position_s
        self._put(name, lambda store: store.add_description(name, at, position_s, words))

    async def add_review(self, block: TimelineSpan, wrong: bool) -> None:
        """Stores an adult's word on a block at once, or raises ArchiveError."""

        def put(store: ArchiveStore) -> None:
            with store.writing():
                store.put_review(block, wrong)

        await self._store_thread.do(put)

    def add_batch(self, name: str, archive_batch: ArchiveBatch) -> None:
        """Queues a stream's looks and shots, without the shots that an adult's block covered."""
        stream = self._history_of(name)
        if archive_batch.failure:
            self._lose(f"{name}: {archive_batch.failure}")
        if archive_batch.looks:
            self._put(
                name,
                partial(ArchiveStore.add_looks, stream=name, origin=stream.origin, looks=archive_batch.looks),
            )
        for shot in archive_batch.shots:
            if shot.start_s >= stream.forced_until_s:
                self._put_shot(name, stream.origin + shot.start_s, shot)

    def add_outline(self, pending: PendingOutline, outline: bytes) -> None:
        self._put(
            pending.stream,
            lambda store: store.add_outline(pending.stream, pending.at, pending.start_s, outline),
        )

    async def erase(self, name: str) -> int:
        """Deletes a stream's history, and returns how many rows it had."""

        def erase(store: ArchiveStore) -> int:
            with store.writing():
                rows = store.forget(name)
            store.scrub()
            return rows

        self.on_erase(name)
        async with self._writing:
            self._waiting = deque(entry for entry in self._waiting if entry[0] != name)
            if name == PROXY:
                self._proxy.clear()
            if stream := self._streams.get(name):
                for timeline in stream.timelines:
                    timeline.cut(time.time())
            return await self._store_thread.do(erase)

    async def run(self) -> None:
        backoff, extended_s, pruned_s = Backoff(30), -math.inf, -math.inf
        while True:
            await asyncio.sleep(
                _WRITE_EVERY_S
                + (backoff.after() if self.error and self._shown_until_s < time.monotonic() else 0)
            )
            if time.monotonic() > extended_s + _BLOCKS_EVERY_S:
                extended_s = time.monotonic()
                with self._contained():
                    self.extend_blocks()
            await self.flush()
            if time.monotonic() > pruned_s + _PRUNE_EVERY_S:
                pruned_s = time.monotonic()
                await self._attempt(lambda store: store.prune(self._settings, time.time()))

    def extend_blocks(self) -> None:
        """Stores each block that still stands with its end so far, so that a crash leaves none open."""
        for stream in self._streams.values():
            self.put_spans(stream.reach_now())

    async def flush(self) -> None:
        async with self._writing:
            batch, self._waiting = self._waiting, deque()

            faults: list[Exception] = []

            def write(store: ArchiveStore) -> None:
                with store.writing():
                    for _, entry in batch:
                        try:
                            entry(store)
                        except Exception as fault:
                            if type(fault) in _FAULTS_OF_THE_FILE:
                                raise
                            # It would fail again, and hold up all the others.
                            faults.append(fault)

            if batch and not await self._attempt(write):
                self._waiting = batch + self._waiting
                self._drop_oldest()
            elif faults:
                self._lose(f"an entry could not be written: {faults[0]!r}", len(faults))
            elif batch and self.error and time.monotonic() > self._shown_until_s:
                self.error = None
                log.info("the archive is being written again")

    async def _attempt(self, job: Callable[[ArchiveStore], object]) -> bool:
        try:
            await self._store_thread.do(job)
        except ArchiveError as error:
            self._fail(str(error))
        except Exception as error:
            self._lose(f"the archive failed: {error!r}", 0)
        else:
            return True
        return False

    @contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._lose(f"the archive failed: {error!r}")

    def _lose(self, cause: str, entries: int = 1) -> None:
        """Notes a fault that is not the disk's.

        It is shown for a while, though the next write may succeed.
        """
        self.dropped += entries
        self._shown_until_s = time.monotonic() + _FAULT_SHOWN_S
        self._fail(cause)

    def _fail(self, cause: str) -> None:
        if self.error is None:
            log.error("%s; filtering goes on without the archive", cause)
        self.error = cause

    def _history_of(self, name: str) -> StreamHistory:
        """Returns a stream's history, with its positions tied to the clock."""
        if name not in self._streams:
            self._streams[name] = StreamHistory(self._states.streams[name])
        self._streams[name].keep_up()
        return self._streams[name]

    def _put_event(self, published: StreamEvent[Event]) -> None:
        self._put(
            published.stream, partial(ArchiveStore.add_event, at=time.time(), message=published.message)
        )

    def _put_shot(self, name: str, at: float, shot: AllowedShot) -> None:
        self._put(name, partial(ArchiveStore.add_shot, stream=name, at=at, shot=replace(shot, frames=None)))
        if shot.frames is not None and not self.pending_outlines.full():
            self.pending_outlines.put_nowait(PendingOutline(name, at, shot.start_s, shot.frames))

    def _put(self, name: str, entry: Callable[[ArchiveStore], None]) -> None:
        self._waiting.append((name, entry))
        self._drop_oldest()

    def _drop_oldest(self) -> None:
        while len(self._waiting) > _MAX_WAITING:
            self._waiting.popleft()
            self.dropped += 1
