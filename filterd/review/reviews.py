"""Takes an adult's word on a block, and sees to what follows: the pardon, and the count towards a latch."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any

from filterd.analysis.pardons import Pardon
from filterd.archive import blocks, history
from filterd.archive.store_thread import StoreThread
from filterd.archive.writer import ArchiveWriter
from filterd.config import Config
from filterd.core.timeline import TimelineSpan
from filterd.review.pardon_store import PardonError, PardonStore
from filterd.review.pardoning import pardon_for
from filterd.review.recorder import BlockedFootage
from filterd.review.still_cache import StillCache
from filterd.state.overrides import Overrides

log = logging.getLogger(__name__)

MAX_PARDONS = 2000
MAX_FRAMES = 300_000


class Reviews:
    """The daemon's reviews and pardons. `stills` is None unless `review` is on.

    `on_change` is given the pardons that are new, and the ids of those that are withdrawn.
    """

    def __init__(
        self,
        config: Config,
        writer: ArchiveWriter,
        read_thread: StoreThread,
        overrides: Overrides,
        on_change: Callable[[Sequence[Pardon], Collection[str]], None],
    ) -> None:
        self.config = config
        self.stills = StillCache(config.review.minutes) if config.review else None
        self.warnings: list[str] = []
        self._writer, self._read_thread, self._overrides = writer, read_thread, overrides
        self._on_change = on_change
        self._store, self._turn = PardonStore(config.state_dir), asyncio.Lock()
        if self.stills:
            writer.on_erase = self.stills.forget
        self._pardons: dict[str, tuple[Pardon, dict[str, Any]]] = {}
        try:
            self._pardons = {pardon.id: (pardon, about) for pardon, about in self._store.load()}
        except PardonError as error:
            log.error("%s; no pardon holds", error)
            self.warnings.append("the pardons cannot be read, so none holds; the log says why")
        on_change([pardon for pardon, _ in self._pardons.values()], ())

    @property
    def pardons(self) -> dict[str, dict[str, Any]]:
        """What the API tells of each pardon, by its block's id, the oldest first."""
        return {pardon.id: about for pardon, about in self._pardons.values()}

    def reconfigure(self, config: Config) -> None:
        self.config = config

    def take_footage(self, stream: str, footage: BlockedFootage) -> None:
        if len(footage.fingerprints):
            self._writer.add_fingerprints(stream, footage.fingerprints, footage.by_genre)
        if footage.described:
            self._writer.add_description(stream, *footage.described)
        if self.stills:
            self.stills.add(stream, footage.stills)

    async def mark(self, block: TimelineSpan, wrong: bool) -> None:
        """Notes whether a block was wrong, and pardons it if its fingerprints are still kept."""
        async with self._turn:
            if not wrong:
                await self._withdraw(block.id)
            elif pardon := await self._pardon_for(block):
                await self._grant(pardon, block)
            if "profile" not in block.cause:
                self._overrides.discount(block, wrong)
            await self._writer.add_review(block, wrong)

    async def withdraw(self, pardon_id: str) -> bool:
        """Withdraws a pardon, and returns whether there was one."""
        async with self._turn:
            return await self._withdraw(pardon_id)

    async def _pardon_for(self, block: TimelineSpan) -> Pardon | None:
        policy = self.config.policies.get(block.cause["policy"])
        words = policy.block if policy else ()
        return await self._read_thread.do(
            lambda store: pardon_for(
                block, blocks.fingerprints(store, block), blocks.around(store, block), words
            )
        )

    async def _grant(self, pardon: Pardon, block: TimelineSpan) -> None:
        sizes = [len(each.frames) for each, _ in self._pardons.values() if each.id != pardon.id]
        if len(sizes) >= MAX_PARDONS or sum(sizes) + len(pardon.frames) > MAX_FRAMES:
            raise PardonError(
                f"there can be {MAX_PARDONS:,} pardons with {MAX_FRAMES:,} frames in all; withdraw some first"
            )
        described, positions_s = history.describe(block), pardon.frames["position_s"]
        about = {key: described[key] for key in ("id", "stream", "name", "says", "start")}
        about |= {"seconds": round(float(positions_s[-1] - positions_s[0]), 1), "lifts": sorted(pardon.lifts)}
        await asyncio.to_thread(self._store.put, pardon, about)
        self._pardons[pardon.id] = pardon, about
        self._on_change([pardon], ())
        log.info("%s: a block (%s) is pardoned", block.stream, block.name)

    async def _withdraw(self, pardon_id: str) -> bool:
        if pardon_id not in self._pardons:
            return False
        await asyncio.to_thread(self._store.delete, pardon_id)
        _, about = self._pardons.pop(pardon_id)
        self._on_change((), [pardon_id])
        log.info("%s: a pardon (%s) is withdrawn", about["stream"], about["name"])
        return True
