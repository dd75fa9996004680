"""WHIP (RFC 9725): a publisher posts its offer, and later deletes the session."""

from typing import Protocol

from aiohttp import web

from filterd.errors import SourceError
from filterd.web.tokens import Tokens

# Any page may publish: it is the token that admits it, and browsers do not add that by themselves.
CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, DELETE, OPTIONS",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Expose-Headers": "Location",
}


class Publishers(Protocol):
    def takes_whip(self, name: str) -> bool: ...

    async def offer(self, name: str, sdp: str) -> tuple[str, str] | None: ...

    def hang_up(self, name: str, session: str) -> None: ...


def whip_routes(publishers: Publishers, tokens: Tokens) -> list[web.RouteDef]:
    def stream_of(request: web.Request) -> str:
        if not publishers.takes_whip(name := request.match_info["stream"]):
            raise web.HTTPNotFound(text='no stream of this name has the url "whip:"\n')
        return name

    async def start(request: web.Request) -> web.Response:
        sdp = (await request.read()).decode(errors="replace")
        name = stream_of(request)
        if request.content_type != "application/sdp":
            raise web.HTTPUnsupportedMediaType(text="send the offer as application/sdp\n")
        try:
            accepted = await publishers.offer(name, sdp)
        except SourceError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        if accepted is None:
            raise web.HTTPServiceUnavailable(text="the stream is not ready\n", headers={"Retry-After": "1"})
        session, answer = accepted
        location = (request.rel_url / session).with_query(request.query)
        headers = {"Location": str(location), "Content-Type": "application/sdp"}
        return web.Response(status=201, body=answer.encode(), headers=headers)

    async def end(request: web.Request) -> web.Response:
        publishers.hang_up(stream_of(request), request.match_info["session"])
        return web.Response()

    async def preflight(_: web.Request) -> web.Response:
        return web.Response(status=204, headers={"Accept-Post": "application/sdp"})

    return [
        web.post("/whip/{stream}", tokens.guard("publish", start)),
        web.options("/whip/{stream}", preflight),
        web.delete("/whip/{stream}/{session}", tokens.guard("publish", end)),
        web.options("/whip/{stream}/{session}", preflight),
    ]
