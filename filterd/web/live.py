"""The gated outputs: MPEG-TS and HLS."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from urllib.parse import urlencode

from aiohttp import web

from filterd.delivery.channel import MAX_BEHIND_S, Channel, ViewerQueue
from filterd.delivery.channels import NO_PROFILE, Channels
from filterd.iptv.access import may_watch
from filterd.iptv.tuner import Tuner
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.web.streams import no_such_stream, stream_of
from filterd.web.tokens import Tokens

MAX_VIEWERS = 500
_HLS_PAUSE_S = 7.0  # players ask at least once for each segment, and none lasts as long
_PIECE_BYTES = 1 << 16
_OPENING_S = 5.0
_TICK_S = 0.05
_UNNAMED = ""
_TS = "video/mp2t"
_HLS = "application/vnd.apple.mpegurl"
_MASTER = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=8000000\n"


def live_routes(
    channels: Channels, states: StreamStates, metrics: Metrics, tokens: Tokens, tuners: dict[str, Tuner]
) -> list[web.RouteDef]:
    async def admitted(request: web.Request) -> tuple[Tuner | None, str, str]:
        """Returns the requested stream's tuner if it has one, its name, and the viewer's profile.

        A stream that the profile may not watch is as one that does not exist.
        """
        tokens.viewer(request)
        playlist, dot, _ = (name := request.match_info["stream"]).partition(".")
        if tuner := tuners.get(playlist) if dot else None:
            await tuner.provider.tried.wait()
        viewer = tokens.viewer(request)  # as it is after that wait
        if viewer and not may_watch(viewer.settings, name, tuners):
            raise no_such_stream()
        return tuner, stream_of(request, states), viewer.name if viewer else NO_PROFILE

    @asynccontextmanager
    async def watching(
        request: web.Request, player: str | None, pause_s: float
    ) -> AsyncIterator[tuple[str, Channel]]:
        """Yields the requested stream's name and channel.

        A playlist's channel is pulled for as long as it is asked for.
        """
        tuner, name, profile = await admitted(request)
        player = None if player is None else _player_of(profile, player)
        async with tuner.viewing(name, pause_s, player) if tuner else nullcontext(name) as stream:
            yield stream, await channels.watch(stream, tuner is not None, profile)

    async def transport_stream(request: web.Request) -> web.StreamResponse:
        if request.method == "HEAD":
            await admitted(request)
            return web.Response(content_type=_TS)
        async with watching(request, _new_viewer(), 0.0) as (name, channel):
            return await send_stream(request, name, channel)

    async def send_stream(request: web.Request, name: str, channel: Channel) -> web.StreamResponse:
        if len(channel.queues) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"the stream has its limit of {MAX_VIEWERS} viewers\n")
        response = web.StreamResponse(headers={"Content-Type": _TS, "X-Accel-Buffering": "no"})
        response.force_close()
        with channel.subscribe() as queue, metrics.viewers.labels(name).track_inprogress():
            await response.prepare(request)
            if await _falls_behind(queue, response) and request.transport:
                metrics.dropped_viewers.labels(name).inc()
                request.transport.abort()
        return response

    async def playlist(request: web.Request) -> web.Response:
        """Serves the HLS playlist.

        For a film it is a master playlist, which leads each player to a showing of its own.
        """
        given = {key: request.query[key] for key in ("token", "viewer") if key in request.query}
        if "viewer" not in given and await is_film(request):
            variant = f"index.m3u8?{urlencode(given | {'viewer': _new_viewer()})}"
            return web.Response(text=f"{_MASTER}{variant}\n", content_type=_HLS)
        async with watching(request, given.get("viewer", _UNNAMED), _HLS_PAUSE_S) as (_, channel):
            query = f"?{urlencode(given)}" if given else ""
            return web.Response(text=channel.segmenter.playlist(query), content_type=_HLS)

    async def is_film(request: web.Request) -> bool:
        """Returns whether a playlist's channel is a film, and opens it if that is not yet known.

        A player that began before it was known goes on as it began.
        """
        tuner, name, profile = await admitted(request)
        if tuner is None or tuner.viewer_of(name) == _player_of(profile, _UNNAMED):
            return False
        if (state := states.streams[name]).finite is None:
            async with watching(request, None, _HLS_PAUSE_S):
                for _ in range(round(_OPENING_S / _TICK_S)):
                    if state.finite is not None or state.status.status == "offline":
                        break
                    await asyncio.sleep(_TICK_S)
        return bool(state.finite)

    async def segment(request: web.Request) -> web.StreamResponse:
        async with watching(request, request.query.get("viewer", _UNNAMED), _HLS_PAUSE_S) as (_, channel):
            if (data := await channel.segment(request.match_info["number"])) is None:
                raise web.HTTPNotFound(text="this segment is not kept\n")
            return await _send_segment(request, data)

    async def preflight(_: web.Request) -> web.Response:
        return web.Response(status=204)

    return [
        web.get("/live/{stream}.ts", transport_stream),
        web.get("/live/{stream}/index.m3u8", playlist),
        web.get("/live/{stream}/{number}.ts", segment),
        web.options("/live/{path:.*}", preflight),
    ]


def _player_of(profile: str, player: str) -> str:
    """Returns a name for a player that no other profile can give, so that none joins another's film."""
    return f"{profile}/{player}"


def _new_viewer() -> str:
    return secrets.token_hex(8)


async def _send_segment(request: web.Request, data: bytes) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": _TS, "Content-Length": str(len(data))})
    await response.prepare(request)
    try:
        await _write(response, b"" if request.method == "HEAD" else data)
    except TimeoutError:
        if request.transport:
            request.transport.abort()
    return response


async def _write(response: web.StreamResponse, data: bytes) -> None:
    """Writes in pieces, or each viewer who stops reading would hold a copy of all of the data."""
    for start in range(0, len(data), _PIECE_BYTES):
        async with asyncio.timeout(MAX_BEHIND_S):
            await response.write(data[start : start + _PIECE_BYTES])


async def _falls_behind(queue: ViewerQueue, response: web.StreamResponse) -> bool:
    """Sends until the viewer leaves or the channel closes, or returns True if the viewer is too slow."""
    try:
        while queue.backlog:
            await _write(response, queue.backlog.pop(0))
        while batch := await queue.take():
            await _write(response, batch.data)
        return queue.overrun
    except ConnectionError:
        return False
    except TimeoutError:
        return True
