"""Has a segment judged as its playlist says it must be read: with its key and its initialisation segment."""

import asyncio
from dataclasses import replace

from filterd.ingest.signatures import (
    MediaKind,
    begins_as_picture,
    is_packed_audio,
    is_text,
    kind_of,
    undisguised,
)
from filterd.proxy.blocked_times import BlockedTimes, is_mostly_under, overlap_s
from filterd.proxy.exchange import Response, UnreadableError
from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.playlists import SegmentListing
from filterd.proxy.sessions import ClientSessions
from filterd.proxy.slates import padded
from filterd.proxy.verdict_cache import VerdictCache

_TINY_PICTURE_BYTES = 512


class SegmentJudge:
    """Has segments judged, and silences separate sound where its video was blocked.

    Under the `lenient` policies, what cannot be judged passes.
    """

    def __init__(self, verdicts: VerdictCache, sessions: ClientSessions, lenient: set[str]) -> None:
        self._verdicts, self._sessions, self._lenient = verdicts, sessions, lenient
        self._blocked = BlockedTimes()

    async def unlisted(self, response: Response, policy: str, data: bytes) -> JobResult:
        """Judges a transport stream that no playlist lists.

        Its neighbours are taken to be those in its folder.
        """
        return await self._judge(
            response, policy, data, b"", response.url.partition("?")[0].rpartition("/")[0]
        )

    async def listed(
        self, response: Response, policy: str, data: bytes, listing: SegmentListing
    ) -> JobResult:
        """Judges a segment that a playlist lists.

        A result without video has a slate if it is sound that lies under a block.
        """
        if listing.drm:
            raise UnreadableError("it is protected by DRM")
        cipher = (
            await self._sessions.cipher(response.client, listing.encryption) if listing.encryption else None
        )
        if cipher:
            data = await asyncio.to_thread(cipher.decrypt, data)
        kind, programme = kind_of(data), (policy, hash(listing.clock or (response.client, listing.stream)))
        if kind is None and is_text(data):
            return JobResult(has_video=False)
        init = await self._init(response, listing) if kind in (MediaKind.FRAGMENT, MediaKind.TS) else b""
        if kind is None and is_packed_audio(data) and not listing.init:
            result = JobResult(has_video=False)
        else:
            judging = self._judge(response, policy, data, init, listing.stream)
            result = await self._blocked.note(programme, judging, policy not in self._lenient)
        if not result.has_video and (blocks := await self._blocked.of(programme)):
            sound = Job(policy, data, JobKind.SILENCE, init)
            result = await self._silenced(sound, result, blocks, must_fit=bool(response.content_range))
        slate = padded(result.slate, len(data)) if result.slate and response.content_range else result.slate
        return replace(result, slate=cipher.encrypt(slate) if cipher and slate else slate)

    async def _silenced(
        self, job: Job, heard: JobResult, blocks: list[tuple[float, float]], must_fit: bool
    ) -> JobResult:
        """Has a segment of sound silenced under the blocks.

        Where a copy would outgrow its byte range, it is silenced whole or not at all.
        """
        times_s = heard.times_s or (await self._verdicts.of(job)).times_s
        if not times_s or not (over := tuple(block for block in blocks if overlap_s(times_s, block) > 0)):
            return heard
        silent = await self._verdicts.of(replace(job, silenced_s=over))
        if (
            must_fit
            and silent.slate
            and not padded(silent.slate, len(job.data))
            and is_mostly_under(times_s, over)
        ):
            silent = await self._verdicts.of(replace(job, silenced_s=(times_s,)))
        return heard if silent.has_video else silent

    async def _init(self, response: Response, listing: SegmentListing) -> bytes:
        if not listing.init:
            return b""
        init = await self._sessions.resource(response.client, listing.init, "initialisation segment")
        # Packagers put the key on either side of the map, whether or not they encrypt it.
        if (encryption := listing.init_encryption or listing.encryption) and not kind_of(init):
            init = (await self._sessions.cipher(response.client, encryption)).decrypt(init)
        return init

    async def _judge(
        self, response: Response, policy: str, data: bytes, init: bytes, stream: str
    ) -> JobResult:
        kind = kind_of(data)
        if kind in (MediaKind.FILE, MediaKind.PICTURE):
            return await self._verdicts.of(
                Job(policy, data, JobKind.FILE if kind is MediaKind.FILE else JobKind.PICTURE)
            )
        require_readable(kind, has_init=bool(init))
        media = undisguised(data) if kind is MediaKind.TS else data
        if len(disguise := data[: len(data) - len(media)]) > _TINY_PICTURE_BYTES and begins_as_picture(
            disguise
        ):
            shown = await self._verdicts.of(Job(policy, disguise, JobKind.PICTURE))
            if shown.reason:
                return shown
        return await self._verdicts.of(
            Job(policy, media, JobKind.SEGMENT, init), (response.client, hash(stream))
        )


def require_readable(kind: MediaKind | None, has_init: bool) -> None:
    if kind is MediaKind.FRAGMENT and not has_init:
        raise UnreadableError("its playlist did not pass through the proxy")
    if kind not in (MediaKind.TS, MediaKind.FILE, MediaKind.FRAGMENT):
        raise UnreadableError("it is encrypted, or not MPEG-TS, MP4 or WebM")
