"""Bounds what clients can ask of the HTTP server: their connections, and their rate of requests.

Behind nginx everyone has one address. So those who have shown a token are counted separately from those who
have not, and a stranger cannot use up their share.
"""

import asyncio
import resource
import time

from aiohttp import web
from aiohttp.typedefs import Handler
from cachetools import LRUCache

from filterd.config import Listen
from filterd.web.tokens import Role, Tokens

MAX_CONNECTIONS = 10_000
MAX_STRANGERS = 1000
REQUESTS_PER_S = 5000
STRANGERS_REQUESTS_PER_S = 100
BURST_S = 3
IDLE_S = 120.0  # longer than nginx keeps an idle connection
MAX_HEADERS = 50
_READ_BYTES = 1 << 16
_KEPT_CLIENTS = 10_000


class ConnectionLimiter:
    """Limits the HTTP server's connections and each address's requests. A stranger has shown no token."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._strangers: dict[web.RequestHandler, None] = {}  # oldest first
        self._known: dict[web.RequestHandler, list[Role]] = {}  # with the tokens that each showed last
        tokens.on_revoked.append(self._cut_off)
        self._paid_until_s: LRUCache[tuple[str | None, str], float] = LRUCache(_KEPT_CLIENTS)

    async def open(self, server: web.Server, listen: Listen) -> asyncio.Server:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # a shell allows 1,024 until asked
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        return await asyncio.get_running_loop().create_server(lambda: _Connection(server, self), *listen)

    def enter(self, connection: web.RequestHandler) -> None:
        """Counts a new connection as a stranger's.

        At the limit the oldest stranger makes room, since silent ones could otherwise shut everybody out.
        """
        if len(self._strangers) >= MAX_STRANGERS:
            self.leave(oldest := next(iter(self._strangers)))
            if oldest.transport:
                oldest.transport.abort()
        self._strangers[connection] = None

    def leave(self, connection: web.RequestHandler) -> None:
        self._strangers.pop(connection, None)
        self._known.pop(connection, None)

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        roles = self._tokens.shown_in(request)
        if roles:
            self._charge(request, roles[0], REQUESTS_PER_S)
            self._recognise(request.protocol, roles)
        elif request.method == "OPTIONS" or request.path == "/healthz":  # a preflight never has a token
            self._charge(request, request.method, REQUESTS_PER_S)
        else:
            self._charge(request, "stranger", STRANGERS_REQUESTS_PER_S)
        return await handler(request)

    def _charge(self, request: web.Request, kind: str, per_s: int) -> None:
        now_s, client = time.monotonic(), (request.remote, kind)
        until_s = max(now_s, self._paid_until_s.get(client, now_s)) + 1 / per_s
        if until_s > now_s + BURST_S:
            raise web.HTTPTooManyRequests(
                text=f"this address is over its limit of {per_s} requests a second\n",
                headers={"Retry-After": "1"},
            )
        self._paid_until_s[client] = until_s

    def _recognise(self, connection: web.RequestHandler, roles: list[Role]) -> None:
        if connection in self._strangers:
            if len(self._known) >= MAX_CONNECTIONS:
                raise web.HTTPServiceUnavailable(
                    text=f"the server has its limit of {MAX_CONNECTIONS} connections\n"
                )
            del self._strangers[connection]
        if connection.transport:
            self._known[connection] = roles

    def _cut_off(self, revoked: set[Role]) -> None:
        for connection, roles in list(self._known.items()):
            if revoked.intersection(roles) and connection.transport:
                connection.transport.abort()


class _Connection(web.RequestHandler):
    """An HTTP connection that the limiter counts. It has no access log, since a query may hold a token."""

    def __init__(self, server: web.Server, limiter: ConnectionLimiter) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=IDLE_S,
            max_headers=MAX_HEADERS,
            read_bufsize=_READ_BYTES,
        )
        self._limiter = limiter

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._limiter.enter(self)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._limiter.leave(self)
        super().connection_lost(exc)
