"""WHIP (RFC 9725): a publisher posts its offer, may send more candidates, and later deletes the session."""

import re
import secrets
from typing import NamedTuple, Protocol

from aiohttp import web
from cachetools import LRUCache

from filterd.config.values import MAX_STREAMS
from filterd.core.errors import SourceError
from filterd.web.tokens import Role, Tokens

# Any page may publish: it is the token that admits it, and browsers do not add that by themselves.
CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST, PATCH, DELETE, OPTIONS",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-Match",
    "Access-Control-Expose-Headers": "Location, ETag, Accept-Patch",
}
_FRAGMENT = "application/trickle-ice-sdpfrag"


class _WhipSession(NamedTuple):
    """A WHIP publisher's session.

    `roles` are those of the tokens that began it, and `ice_users` its offer's `ice-ufrag` values.
    """

    name: str
    roles: list[Role]
    ice_users: set[str]


class WhipStreams(Protocol):
    """The part of the supervisor that the WHIP routes need."""

    def takes_whip(self, name: str) -> bool: ...

    async def offer(self, name: str, sdp: str) -> tuple[str, str] | None: ...

    def trickle(self, name: str, session: str, fragment: str) -> None: ...

    def hang_up(self, name: str, session: str) -> None: ...


def whip_routes(publishers: WhipStreams, tokens: Tokens) -> list[web.RouteDef]:
    sessions: LRUCache[str, _WhipSession] = LRUCache(MAX_STREAMS)  # each stream's latest

    def hang_up_on(revoked: set[Role]) -> None:
        for name, (session, roles, _) in sessions.items():
            if revoked.intersection(roles) and publishers.takes_whip(name):
                publishers.hang_up(name, session)

    tokens.on_revoked.append(hang_up_on)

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
        except PermissionError:
            raise web.HTTPForbidden(text="this stream is banned\n") from None
        if accepted is None:
            raise web.HTTPServiceUnavailable(text="the stream is not ready\n", headers={"Retry-After": "1"})
        session, answer = accepted
        sessions[name] = _WhipSession(session, tokens.shown_in(request), _ice_users(sdp))
        location = (request.rel_url / session).with_query(request.query)
        headers = {"Location": str(location), "Content-Type": "application/sdp"}
        headers |= {"ETag": f'"{session}"', "Accept-Patch": _FRAGMENT}
        return web.Response(status=201, body=answer.encode(), headers=headers)

    def session_of(request: web.Request) -> _WhipSession | None:
        session = sessions.get(request.match_info["stream"])
        given = request.match_info["session"].encode(errors="replace")
        return session if session and secrets.compare_digest(session.name.encode(), given) else None

    async def show(request: web.Request) -> web.Response:
        if stream_of(request) and "session" in request.match_info and not session_of(request):
            raise web.HTTPNotFound(text="there is no such session\n")
        return web.Response(status=204)

    async def trickle(request: web.Request) -> web.Response:
        """Takes further ICE candidates.

        MediaMTX's publisher sends no token here. The session's name is as secret, and stands for it.
        """
        fragment = (await request.read()).decode(errors="replace")
        if not (session := session_of(request)):
            tokens.require("publish", request)
            raise web.HTTPNotFound(text="there is no such session\n")
        if request.content_type != _FRAGMENT:
            raise web.HTTPUnsupportedMediaType(text=f"send candidates as {_FRAGMENT}\n")
        if request.headers.get("If-Match", "*").strip('"') not in ("*", session.name):
            raise web.HTTPPreconditionFailed(text="the ETag is another session's\n")
        if not re.search(r"(?m)^a=", fragment):
            raise web.HTTPBadRequest(text="this is not a fragment of SDP\n")
        if _ice_users(fragment) - session.ice_users:
            raise web.HTTPUnprocessableEntity(text="ICE cannot be restarted; post a new offer\n")
        publishers.trickle(stream_of(request), session.name, fragment)
        return web.Response(status=204)

    async def end(request: web.Request) -> web.Response:
        name = stream_of(request)
        if session := session_of(request):
            del sessions[name]
            publishers.hang_up(name, session.name)
        return web.Response()

    async def preflight(_: web.Request) -> web.Response:
        return web.Response(status=204, headers={"Accept-Post": "application/sdp"})

    return [
        web.post("/whip/{stream}", tokens.guard("publish", start)),
        web.get("/whip/{stream}", tokens.guard("publish", show)),
        web.options("/whip/{stream}", preflight),
        web.get("/whip/{stream}/{session}", tokens.guard("publish", show)),
        web.patch("/whip/{stream}/{session}", trickle),
        web.delete("/whip/{stream}/{session}", tokens.guard("publish", end)),
        web.options("/whip/{stream}/{session}", preflight),
    ]


def _ice_users(sdp: str) -> set[str]:
    return set(re.findall(r"(?m)^a=ice-ufrag:(\S+)", sdp))
