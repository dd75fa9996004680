"""Playlists as viewers get them, with the logos and guides that need the provider's login."""

import asyncio
from contextlib import aclosing, suppress
from urllib.parse import urlencode

from aiohttp import web

from filterd.core.errors import SourceError
from filterd.iptv.access import has_playlist, lineup_for, may_watch
from filterd.iptv.lineup import Lineup
from filterd.iptv.provider import Provider
from filterd.iptv.tuner import Tuner
from filterd.web.tokens import Tokens, Viewer, profile_role

_INERT = {"Content-Security-Policy": "sandbox"}  # SVG and XML may hold scripts


def playlist_routes(tuners: dict[str, Tuner], tokens: Tokens) -> list[web.RouteDef]:
    async def source_of(name: str, viewer: Viewer | None) -> tuple[Provider, Lineup]:
        if name not in tuners or (viewer and not has_playlist(viewer.settings, name)):
            raise web.HTTPNotFound(text="there is no playlist of this name\n")
        provider = tuners[name].provider
        await provider.tried.wait()
        if provider.lineup is None:
            raise web.HTTPServiceUnavailable(text=f"the playlist cannot be read: {provider.problem}\n")
        return provider, provider.lineup

    async def offered(request: web.Request) -> tuple[Provider, Lineup, Viewer | None]:
        """Returns the requested playlist with only the channels that its viewer may watch."""
        viewer = tokens.viewer(request)
        provider, lineup = await source_of(request.match_info["playlist"], viewer)
        return (
            provider,
            await asyncio.to_thread(lineup_for, viewer.settings, lineup) if viewer else lineup,
            viewer,
        )

    async def playlist(request: web.Request) -> web.Response:
        _, lineup, viewer = await offered(request)
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else "http"
        # Never the request's own token, which may be the admin's.
        token = tokens.of(profile_role(viewer.name) if viewer else "view")
        base, query = f"{scheme}://{request.host}/live", f"?{urlencode({'token': token})}"
        text = await asyncio.to_thread(lineup.m3u, base, query, request.query.get("format") == "hls")
        # mpv does not know the type if a charset follows it.
        return web.Response(body=text.encode(), content_type="audio/x-mpegurl")

    async def logo(request: web.Request) -> web.Response:
        channel, viewer = request.match_info["channel"], tokens.viewer(request)
        provider, lineup = await source_of(channel.partition(".")[0], viewer)
        hidden = viewer and not may_watch(viewer.settings, channel, tuners)
        if hidden or channel not in lineup.logos or lineup.logos[channel].public:
            raise web.HTTPNotFound(text="there is no such logo here\n")
        picture, kind = await provider.logo(
            lineup.logos[channel].url, viewer.settings.policy if viewer else None
        )
        headers = {"Cache-Control": "private, max-age=86400", **_INERT}
        return web.Response(body=picture, content_type=kind, headers=headers)

    async def guide(request: web.Request) -> web.StreamResponse:
        provider, lineup, _ = await offered(request)
        if (number := int(request.match_info["number"])) >= len(lineup.guides):
            raise web.HTTPNotFound(text="the playlist names no such guide\n")
        async with aclosing(provider.guide(lineup.guides[number], lineup)) as pieces:
            response = web.StreamResponse(headers={"Content-Type": "application/xml", **_INERT})
            first = await anext(pieces, b"")
            await response.prepare(request)
            with suppress(SourceError):
                await response.write(first)
                async for piece in pieces:
                    await response.write(piece)
                return response
        if request.transport:  # half a guide must not pass for a whole one
            request.transport.abort()
        return response

    return [
        web.get("/live/{playlist}.m3u", playlist),
        web.get("/live/{channel}/logo", logo),
        web.get("/live/{playlist}/guide/{number:[0-9]{1,4}}.xml", guide, allow_head=False),
    ]
