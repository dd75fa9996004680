"""The dashboard's files, and the event feed, history, blocks and search that it uses.

The files hold no data, and need no token.
"""

from pathlib import Path

from aiohttp import web

from filterd.review.reviews import Reviews
from filterd.state.streams import StreamStates
from filterd.web.blocks import block_routes
from filterd.web.event_feed import EventFeed
from filterd.web.history import ArchiveAccess, history_routes
from filterd.web.search import search_routes
from filterd.web.tokens import Tokens, profile_role

_STATIC = Path(__file__).parents[1] / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


def dashboard_routes(
    states: StreamStates, archive: ArchiveAccess, reviews: Reviews, tokens: Tokens
) -> list[web.RouteDef]:
    files = {
        path.name: (path.read_bytes(), kind)
        for path in _STATIC.iterdir()
        if (kind := _TYPES.get(path.suffix))
    }

    async def file(request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) not in files:
            raise web.HTTPNotFound
        body, kind = files[name]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=_HEADERS)

    async def session(request: web.Request) -> web.Response:
        """Tells who is signed in. Previews use `video_token`, so that no address holds the admin's."""
        if viewer := tokens.viewer(request):
            return web.json_response({"role": "profile", "video_token": tokens.of(profile_role(viewer.name))})
        role = "admin" if "admin" in tokens.shown_in(request) else "view"
        return web.json_response({"role": role, "video_token": tokens.of("view")})

    return [
        web.get("/v1/session", session),
        web.get("/", file),
        web.get("/static/{name}", file),
        web.get("/v1/events/live", tokens.guard("view", EventFeed(states).follow)),
        *history_routes(archive, tokens),
        *block_routes(archive, reviews, tokens),
        *search_routes(archive, tokens),
    ]
