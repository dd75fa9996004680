"""Decides what becomes of each response: it passes, a slate takes its place, or it is refused."""

import asyncio
import re
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from filterd.config import Config
from filterd.core.errors import SourceError
from filterd.core.events import UNJUDGED, Media
from filterd.ingest.hls.playlist import MAX_PLAYLIST_BYTES
from filterd.ingest.signatures import MediaKind, is_text, kind_of, undisguised
from filterd.ingest.stills import is_icon
from filterd.policy.rules import Rules
from filterd.proxy import sniff
from filterd.proxy.audience import lies_within, policy_for
from filterd.proxy.body import Body
from filterd.proxy.dash import read_dash
from filterd.proxy.downloads import Downloads, result_of_range
from filterd.proxy.exchange import Reply, Response, UnreadableError, refusal
from filterd.proxy.hls import read_hls
from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.large_files import LargeFiles, LargeFileTransfer, header_of
from filterd.proxy.pictures import media_type_of, plain_picture
from filterd.proxy.playlists import SegmentListing, UrlRange
from filterd.proxy.reading import BodyReader, head_of
from filterd.proxy.reporter import ProxyReporter
from filterd.proxy.segments import SegmentJudge, require_readable
from filterd.proxy.sessions import ClientSessions
from filterd.proxy.verdict_cache import JobRunner, VerdictCache

_PROBE_BYTES = 64  # Safari asks for a video's first two bytes
_PLAIN_RESOURCE_BYTES = 4096
_UNHEARD = "its policy mutes words, and the proxy does not listen"
_ICON_BYTES = 1 << 16
_FIRST_FRAGMENT = re.compile(rb"(?s)\0...(?:sidx|styp|moof)\0")


class SegmentService:
    """The ICAP service that judges the video and pictures among a proxy's responses.

    `sessions` and `large_files` outlive it, so that players carry on when the settings change.
    """

    def __init__(
        self,
        config: Config,
        judge: JobRunner,
        report: ProxyReporter,
        sessions: ClientSessions,
        large_files: LargeFiles,
        refusal_of: Callable[[str], str | None] = lambda _: None,
        is_allowed: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`refusal_of` tells why a profile may watch nothing, and `is_allowed` whether a host may pass."""
        assert config.proxy
        self._config, self._refusal_of, self._is_allowed = config, refusal_of, is_allowed
        self._settings, self._report, self._judge = config.proxy, report, judge
        policies = config.policies.items()
        self._rules = {name: Rules((), each.rules, each.timezone) for name, each in policies if each.rules}
        # A profile's curfews come with its refusal, since an adult can lift them.
        self._profile_rules = {
            name: Rules((), each.without_curfews().rules, each.timezone) for name, each in policies
        }
        self._lenient = {name for name, policy in policies if policy.unjudged == "allow"}
        self._verdicts = VerdictCache(
            judge, self._rules, {n for n, each in self._rules.items() if each.topics}
        )
        self._sessions, self._large_files = sessions, large_files
        self._segments = SegmentJudge(self._verdicts, sessions, self._lenient)
        self._downloads = Downloads()
        self._reader = BodyReader(config.proxy)

    async def answer(self, response: Response, body: Body) -> Reply | None:
        """Returns the reply that takes a response's place, or None to let it pass as it is."""
        self._report.responses.inc()
        if 300 <= response.status < 400:
            self._sessions.follow(response)
        if body.ended or lies_within(response.host, self._settings.bypass_hosts):
            return None
        policy, profile = policy_for(self._config, response.client)
        if self._is_allowed(response.host) and not (profile and self._refusal_of(profile)):
            return None
        try:
            result = await self._examine(response, body, policy)
        except (UnreadableError, SourceError) as error:
            result = JobResult(problem=str(error))
        finally:
            self._reader.release(body)
        reply = self._reply(response, policy, result) if isinstance(result, JobResult) else result
        if reply is None and body.opened and body.releasable is not None and body.ended:
            with suppress(UnreadableError):  # the reply has begun without its Content-Encoding
                return response.replaced(await self._reader.whole(response, body))
        return reply

    def _reply(self, response: Response, policy: str, result: JobResult) -> Reply | None:
        """Reports a result, and returns the reply for it.

        Rules by the hour are applied anew, since the result may be an old one.
        """
        _, profile = policy_for(self._config, response.client)
        monitored = self._settings.mode == "monitor" and not profile
        if self._config.policies[policy].mute and not result.is_picture and not result.reason:
            result = replace(
                result, problem=_UNHEARD, has_video=True, slate=result.slate if result.problem else None
            )
        if not result.has_video:
            return response.replaced(result.slate) if result.slate and not monitored else None
        rules, now = (self._profile_rules if profile else self._rules).get(policy), datetime.now(UTC)
        by_rules = (rules.reason(finding, now) for finding in result.findings if rules)
        refused = self._refusal_of(profile) if profile and not result.is_picture else None
        objection = (
            result.reason or (refused and refused.partition(":")[0]) or next(filter(None, by_rules), None)
        )
        reason = objection or (UNJUDGED if result.problem else "clean")
        blocked = objection or (result.problem and policy not in self._lenient)
        address, user, _ = response.client
        detail = result.problem if result.problem and not objection else ""
        event = Media(
            "block" if blocked else "allow", reason, policy, address, user, response.host, detail, profile
        )
        self._report.add(
            replace(event, monitored=True) if blocked and monitored else event, result.is_picture
        )
        if not blocked or monitored:
            return None
        if result.is_picture and not response.content_range:
            reply = response.replaced(plain := result.slate or plain_picture())
            reply.headers["Content-Type"] = media_type_of(plain)
            return reply
        return response.replaced(result.slate) if result.slate else refusal(reason)

    async def _examine(self, response: Response, body: Body, policy: str) -> JobResult | Reply | None:
        """Returns a result for whatever may be video or a picture, and for the rest a reply or None."""
        if response.media_type == "multipart/x-mixed-replace" and response.method != "HEAD":
            raise UnreadableError("it is an endless series of pictures")
        head = await head_of(response, body)
        if body.ended and not body.data:
            return None
        kind = kind_of(head)
        fetched = 200 <= response.status < 300 and response.method != "OPTIONS"
        listed = self._sessions.find(response) if fetched else None
        if kind in (MediaKind.HLS, MediaKind.DASH) and not isinstance(listed, SegmentListing):
            return await self._playlist(response, body, kind)
        if kind in (MediaKind.PICTURE, MediaKind.OTHER_PICTURE) and not listed:
            return await self._picture(response, body, policy, head, kind)
        suspect = (sniff.claims_video(response) and not is_text(head)) or (
            response.content_range
            and (self._downloads.is_video(response, policy) or self._large_files.of(response))
        )
        if not (kind or listed or suspect):
            return None
        is_probe = (
            response.content_range
            and response.content_range.offset == 0
            and body.ended
            and len(head) < _PROBE_BYTES
        )
        if is_probe and not listed:
            return None
        self._downloads.note(response, policy)
        if kind is MediaKind.TS or (isinstance(listed, SegmentListing) and kind is not MediaKind.FILE):
            _make_replaceable(response, body, head, response.replaced(b""))
        if isinstance(listed, UrlRange):
            return await self._resource(response, body, policy, listed)
        if (file := self._downloads.whole(response, policy)) and not (listed and kind is MediaKind.FRAGMENT):
            return await result_of_range(file, response.offset, await self._reader.whole(response, body))
        if listed:
            return await self._segments.listed(
                response, policy, await self._reader.whole(response, body), listed
            )
        if (response.total or 0) > self._reader.max_bytes and (
            response.content_range or kind is MediaKind.FILE
        ):
            return await self._large_file(response, body, policy)
        if response.content_range:
            raise UnreadableError("it is a range of a file that was not judged whole")
        require_readable(kind, has_init=False)
        return await self._unlisted(response, policy, await self._reader.whole(response, body))

    async def _playlist(self, response: Response, body: Body, kind: MediaKind) -> Reply | None:
        """Notes what a playlist lists.

        One that cannot be read passes, and its segments are judged as far as they stand alone.
        """
        body.opening = body.opening and response.uncached(b"")
        with suppress(UnreadableError, ValueError):
            data = await self._reader.whole(response, body, MAX_PLAYLIST_BYTES)
            known = self._sessions.playlists(response.client)
            read = partial(read_hls, known=known) if kind is MediaKind.HLS else read_dash
            self._sessions.add(response.client, await asyncio.to_thread(read, response.url, data))
            return response.uncached(bytes(body.data))
        return None

    async def _picture(
        self, response: Response, body: Body, policy: str, head: bytes, kind: MediaKind
    ) -> JobResult | None:
        try:
            if response.content_range or kind is MediaKind.OTHER_PICTURE:
                raise UnreadableError("it is a range of a picture, or a picture of an unknown kind")
            _make_replaceable(response, body, head, Reply(response.status, response.headers, b""))
            data = await self._reader.whole(response, body)
        except UnreadableError as error:
            return JobResult(problem=str(error), is_picture=True)
        if len(undisguised(data)) < len(data):
            return await self._segments.unlisted(response, policy, data)
        if len(data) < _ICON_BYTES and is_icon(data, decoders=False):
            return None
        return replace(await self._verdicts.of(Job(policy, data, JobKind.PICTURE)), is_picture=True)

    async def _resource(
        self, response: Response, body: Body, policy: str, place: UrlRange
    ) -> JobResult | Reply:
        """Keeps a key or an initialisation segment, and judges it if it may hold video.

        An initialisation segment may come at the head of a file with all the segments.
        """
        data = await self._reader.whole(response, body)
        kind = kind_of(data)
        fragment = _FIRST_FRAGMENT.search(data) if kind is MediaKind.FILE else None
        await self._sessions.keep(response.client, place, data[: fragment.start()] if fragment else data)
        if len(data) <= _PLAIN_RESOURCE_BYTES and b"mdat" not in data and kind is not MediaKind.PICTURE:
            return response.uncached(bytes(body.data))
        return await self._unlisted(response, policy, data)

    async def _unlisted(self, response: Response, policy: str, data: bytes) -> JobResult:
        if kind_of(data) is not MediaKind.FILE:
            return await self._segments.unlisted(response, policy, data)
        result = await self._verdicts.of(Job(policy, data))
        if not response.content_range:
            await self._downloads.add(response, policy, data, result)
        return result

    async def _large_file(self, response: Response, body: Body, policy: str) -> Reply | None:
        """Passes on a file that is too large to hold, or a range of one, up to where it is blocked."""
        if response.length is None or "Content-Encoding" in response.headers:
            raise self._reader.too_large()
        fill, large_file = partial(self._reader.fill, body), self._large_files.of(response)
        if body.opening:  # a player must show us the index again each time
            body.opening = Reply(response.status, response.headers.copy(), b"")
            body.opening.headers["Cache-Control"] = "no-store"
        if not response.content_range or (response.content_range.offset == 0 and not large_file):
            header = await header_of(body, fill)
            large_file = (
                await self._large_files.open(response, header, policy, self._judge) if header else None
            )
        if large_file is None:
            raise UnreadableError(f"{self._reader.too_large()}, and no index of it has come first")
        transfer = LargeFileTransfer(self._large_files, large_file, response, body, fill)
        async with aclosing(transfer.results(policy, self._verdicts.of)) as results:
            async for result in results:
                if refused := self._reply(response, policy, result):
                    return refused
        if transfer.has_erased and not body.opened:  # the proxy's own copy must not be used
            await fill(response.length)
            return response.uncached(bytes(body.data))
        return None


def _make_replaceable(response: Response, body: Body, head: bytes, opening: Reply) -> None:
    """Sees to it that a reply which has to begin early does so in a way that a slate can follow."""
    if body.opening and not body.opened and not response.content_range:
        body.opening = opening.without("Content-Length", "Content-Encoding")
        body.releasable = head if "Content-Encoding" in response.headers else None
