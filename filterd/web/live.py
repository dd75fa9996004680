"""The gated outputs: MPEG-TS and HLS."""

import asyncio
from contextlib import nullcontext
from urllib.parse import urlencode

from aiohttp import web

from filterd.iptv.tuner import Tuner
from filterd.outputs.board import Board
from filterd.outputs.channel import MAX_BEHIND_S, Feed
from filterd.outputs.channels import Channels
from filterd.web.streams import stream_of
from filterd.web.tokens import Handler, Tokens

MAX_VIEWERS = 500
_HLS_PAUSE_S = 7.0  # players ask at least once for each segment, and none lasts as long
_PIECE_BYTES = 1 << 16
_TS = "video/mp2t"


def live_routes(
    channels: Channels, board: Board, tokens: Tokens, tuners: dict[str, Tuner]
) -> list[web.RouteDef]:
    def watched(handler: Handler, returns_within_s: float = 0.0) -> Handler:
        """Has a playlist's channel pulled for as long as it is asked for."""

        async def tuned(request: web.Request) -> web.StreamResponse:
            playlist, dot, _ = request.match_info["stream"].partition(".")
            tuner = tuners.get(playlist) if dot else None
            if tuner:
                await tuner.provider.tried.wait()
            name = stream_of(request, board)
            if request.method == "HEAD" and handler is transport_stream:
                return web.Response(content_type=_TS)
            async with tuner.viewing(name, returns_within_s) if tuner else nullcontext():
                return await handler(request)

        return tokens.guard("view", tuned)

    async def transport_stream(request: web.Request) -> web.StreamResponse:
        name = stream_of(request, board)
        channel = await channels.watch(name)
        if len(channel.feeds) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"the stream has its limit of {MAX_VIEWERS} viewers\n")
        response = web.StreamResponse(headers={"Content-Type": _TS, "X-Accel-Buffering": "no"})
        response.force_close()
        with channel.feed() as feed, board.metrics.viewers.labels(name).track_inprogress():
            await response.prepare(request)
            if await _falls_behind(feed, response) and request.transport:
                board.metrics.dropped_viewers.labels(name).inc()
                request.transport.abort()
        return response

    async def playlist(request: web.Request) -> web.Response:
        channel = await channels.watch(stream_of(request, board))
        query = f"?{urlencode({'token': request.query['token']})}" if "token" in request.query else ""
        return web.Response(
            text=channel.segmenter.playlist(query), content_type="application/vnd.apple.mpegurl"
        )

    async def segment(request: web.Request) -> web.StreamResponse:
        channel = await channels.watch(stream_of(request, board))
        if (data := await channel.segment(request.match_info["number"])) is None:
            raise web.HTTPNotFound(text="this segment is not kept\n")
        return await _send_segment(request, data)

    async def preflight(_: web.Request) -> web.Response:
        return web.Response(status=204)

    return [
        web.get("/live/{stream}.ts", watched(transport_stream)),
        web.get("/live/{stream}/index.m3u8", watched(playlist, _HLS_PAUSE_S)),
        web.get("/live/{stream}/{number}.ts", watched(segment, _HLS_PAUSE_S)),
        web.options("/live/{path:.*}", preflight),
    ]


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
    """In pieces, or each viewer who stops reading would hold a copy of all of it."""
    for start in range(0, len(data), _PIECE_BYTES):
        async with asyncio.timeout(MAX_BEHIND_S):
            await response.write(data[start : start + _PIECE_BYTES])


async def _falls_behind(feed: Feed, response: web.StreamResponse) -> bool:
    """Sends until the viewer leaves or is too slow, or the channel closes."""
    try:
        while feed.backlog:
            await _write(response, feed.backlog.pop(0))
        while batch := await feed.take():
            await _write(response, batch.data)
        return feed.overrun
    except ConnectionError:
        return False
    except TimeoutError:
        return True
