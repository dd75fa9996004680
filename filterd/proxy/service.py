"""Decides what becomes of each response: it passes, a slate takes its place, or it is refused."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from filterd.config import Config
from filterd.events import UNJUDGED, Media
from filterd.proxy import sniff
from filterd.proxy.audience import is_bypassed, policy_for
from filterd.proxy.body import Body
from filterd.proxy.cipher import SegmentCipher
from filterd.proxy.dash import read_dash
from filterd.proxy.downloads import Downloads, outcome_of_part
from filterd.proxy.exchange import Reply, Response, UnreadableError, refusal
from filterd.proxy.hls import read_hls
from filterd.proxy.jobs import Job, Outcome
from filterd.proxy.playlists import MAX_PLAYLIST_BYTES, Listing, Place
from filterd.proxy.report import Report
from filterd.proxy.sessions import Sessions
from filterd.proxy.slates import padded
from filterd.proxy.sniff import Kind
from filterd.proxy.verdicts import Judge, Verdicts

_MB = 1_000_000
_HELD_BYTES = 1000 * _MB
_MAX_PACKED_HEAD_BYTES = 1 << 18  # Zstandard gives nothing until a whole block has come
_PROBE_BYTES = 64  # Safari asks for a video's first two bytes
_PLAIN_COMPANION_BYTES = 4096
_READERS = {Kind.HLS: read_hls, Kind.DASH: read_dash}


class SegmentService:
    def __init__(self, config: Config, judge: Judge, report: Report, sessions: Sessions) -> None:
        assert config.proxy
        self._settings, self._policies, self._report = config.proxy, config.policies, report
        self._verdicts = Verdicts(judge, [name for name, policy in config.policies.items() if policy.rules])
        self._sessions = sessions
        self._downloads = Downloads()
        self._held: dict[Body, int] = {}

    async def answer(self, response: Response, body: Body) -> Reply | None:
        """None lets the response pass as it is."""
        self._report.responses.inc()
        if 300 <= response.status < 400:
            self._sessions.follow(response)
        if body.ended or is_bypassed(self._settings, response.host):
            return None
        policy = policy_for(self._settings, response.client)
        try:
            outcome = await self._examine(response, body, policy)
        except UnreadableError as error:
            outcome = Outcome(problem=str(error))
        finally:
            self._held.pop(body, None)
        if not isinstance(outcome, Outcome):
            return outcome
        if not outcome.has_video:
            return None
        reason = outcome.reason or (UNJUDGED if outcome.problem else "clean")
        blocked = outcome.reason or (outcome.problem and self._policies[policy].unjudged == "block")
        address, user, _ = response.client
        detail = outcome.problem if outcome.problem and not outcome.reason else ""
        self._report.add(
            Media("block" if blocked else "allow", reason, policy, address, user, response.host, detail)
        )
        if not blocked:
            return None
        return response.replaced(outcome.slate) if outcome.slate else refusal(reason)

    async def _examine(self, response: Response, body: Body, policy: str) -> Outcome | Reply | None:
        """An outcome for whatever may be video."""
        head = await _head(response, body)
        kind = sniff.kind_of(head)
        listed = self._sessions.find(response) if 200 <= response.status < 300 else None
        if kind in _READERS and not isinstance(listed, Listing):
            return await self._playlist(response, body, kind)
        suspect = (sniff.claims_video(response) and not sniff.is_text(head)) or (
            response.part and self._downloads.is_video(response, policy)
        )
        if not (kind or listed or suspect):
            return None
        is_probe = response.part and response.part.offset == 0 and body.ended and len(head) < _PROBE_BYTES
        if is_probe and not listed:
            return None
        self._downloads.note(response, policy)
        is_segment = kind is Kind.TS or (isinstance(listed, Listing) and kind is not Kind.FILE)
        if body.opening and is_segment and not response.part and "Content-Encoding" not in response.headers:
            body.opening = response.replaced(b"").without("Content-Length")  # so that a slate can follow
        if isinstance(listed, Place):
            data = await self._whole(response, body)
            await self._sessions.keep(response.client, listed, data)
            if len(data) <= _PLAIN_COMPANION_BYTES and b"mdat" not in data:
                return response.uncached(bytes(body.data))
            return await self._media(response, policy, data)
        if listed:
            return await self._segment(response, body, policy, listed)
        if response.part:
            file = self._downloads.whole(response, policy)
            return await outcome_of_part(file, response.part.offset or 0, await self._whole(response, body))
        _require_readable(kind, has_init=False)
        return await self._media(response, policy, await self._whole(response, body))

    async def _playlist(self, response: Response, body: Body, kind: Kind) -> Reply | None:
        """One that cannot be read passes, and its segments are judged as far as they stand alone."""
        body.opening = body.opening and response.uncached(b"")
        with suppress(UnreadableError, ValueError):
            data = await self._whole(response, body, MAX_PLAYLIST_BYTES)
            self._sessions.add(response.client, await asyncio.to_thread(_READERS[kind], response.url, data))
            return response.uncached(bytes(body.data))
        return None

    async def _segment(self, response: Response, body: Body, policy: str, listing: Listing) -> Outcome:
        if listing.drm:
            raise UnreadableError("it is protected by DRM")
        data, init, cipher = await self._whole(response, body), b"", None
        if listing.key:
            cipher = SegmentCipher(
                await self._sessions.companion(response.client, listing.key, "key"), listing.iv
            )
            data = await asyncio.to_thread(cipher.decrypt, data)
        kind = sniff.kind_of(data)
        if kind is None and (sniff.is_text(data) or (sniff.is_packed_audio(data) and not listing.init)):
            return Outcome(has_video=False)
        if listing.init and kind in (Kind.FRAGMENT, Kind.TS):
            init = await self._sessions.companion(response.client, listing.init, "initialisation segment")
            if cipher and kind is Kind.FRAGMENT and not sniff.kind_of(init):
                init = cipher.decrypt(init)
        outcome = await self._media(response, policy, data, init, listing.stream)
        slate = padded(outcome.slate, len(data)) if outcome.slate and response.part else outcome.slate
        return replace(outcome, slate=cipher.encrypt(slate) if cipher and slate else slate)

    async def _media(
        self, response: Response, policy: str, data: bytes, init: bytes = b"", stream: str | None = None
    ) -> Outcome:
        kind = sniff.kind_of(data)
        _require_readable(kind, has_init=bool(init))
        if kind is Kind.FILE:
            outcome = await self._verdicts.of(Job(policy, data))
            if not response.part:
                await self._downloads.add(response, policy, data, outcome)
            return outcome
        job = Job(policy, sniff.undisguised(data) if kind is Kind.TS else data, is_segment=True, init=init)
        stream = stream or response.url.partition("?")[0].rpartition("/")[0]
        return await self._verdicts.of(job, (response.client, hash(stream)))

    async def _whole(self, response: Response, body: Body, limit: int | None = None) -> bytes:
        """All of the body, without its Content-Encoding."""
        limit = limit or self._settings.max_mb * _MB
        too_large = UnreadableError(f"it is larger than {limit // _MB} MB")
        if response.streamed or (response.length or 0) > limit:
            raise too_large
        deadline_s = time.monotonic() + self._settings.timeout_s
        while not body.ended:
            if len(body.data) > limit:
                raise too_large
            if response.length is None and time.monotonic() > deadline_s:
                raise UnreadableError(f"it had not ended after {self._settings.timeout_s:g} s")
            self._hold(body, len(body.data))
            async with asyncio.timeout(self._settings.timeout_s):
                await body.more()
        if "Content-Encoding" not in response.headers:
            return bytes(body.data)
        data = await asyncio.to_thread(sniff.unpacked, response, body.data, limit + 1)
        if len(data) > limit:
            raise too_large
        self._hold(body, len(data))
        return data

    def _hold(self, body: Body, size: int) -> None:
        self._held[body] = size
        if sum(self._held.values()) > max(_HELD_BYTES, 2 * self._settings.max_mb * _MB):
            raise UnreadableError("too much video is waiting to be judged")


async def _head(response: Response, body: Body) -> bytes:
    """Enough of the body to tell what it is."""
    head = b""
    while not (body.ended or sniff.says_enough(response, head)):
        if len(body.data) > _MAX_PACKED_HEAD_BYTES:
            raise UnreadableError("its Content-Encoding hides how it begins")
        await body.more()
        try:
            head = sniff.unpacked(response, body.data, 4 * sniff.HEAD_BYTES)
        except UnreadableError:  # a client cannot unpack it either, but may take it as it is
            head = bytes(body.data)
    return head


def _require_readable(kind: Kind | None, has_init: bool) -> None:
    if kind is Kind.FRAGMENT and not has_init:
        raise UnreadableError("its playlist did not pass through the proxy")
    if kind not in (Kind.TS, Kind.FILE, Kind.FRAGMENT):
        raise UnreadableError("it is encrypted, or not MPEG-TS, MP4 or WebM")
