"""The HTTP server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Protocol

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from filterd.config import Listen
from filterd.core.errors import ConfigError, SourceError
from filterd.core.network import cause_of_failure
from filterd.delivery.channels import Channels
from filterd.iptv.tuner import BusyError, Tuner
from filterd.state.metrics import Metrics
from filterd.state.overrides import Overrides
from filterd.state.streams import StreamStates
from filterd.web.connection_limiter import ConnectionLimiter
from filterd.web.live import live_routes
from filterd.web.playlists import playlist_routes
from filterd.web.requests import same_origin
from filterd.web.streams import stream_routes
from filterd.web.tokens import Handler, Tokens
from filterd.web.whip import CORS_HEADERS, WhipStreams, whip_routes

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 1 << 16
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


class SupervisedStreams(WhipStreams, Protocol):
    """What the server needs of the supervisor."""

    @property
    def healthy(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class HttpApi:
    """The HTTP server's routes, with all the parts of the daemon that they need."""

    states: StreamStates
    metrics: Metrics
    streams: SupervisedStreams
    tokens: Tokens
    channels: Channels
    overrides: Overrides
    further_routes: Sequence[web.RouteDef] = ()
    tuners: dict[str, Tuner] = field(default_factory=dict)
    _scraping: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
            *stream_routes(self.states, self.overrides, self.tokens),
            *live_routes(self.channels, self.states, self.metrics, self.tokens, self.tuners),
            *playlist_routes(self.tuners, self.tokens),
            *whip_routes(self.streams, self.tokens),
            *self.further_routes,
        ]

    async def _health(self, _: web.Request) -> web.Response:
        if not self.streams.healthy:
            raise web.HTTPServiceUnavailable(text="no worker is analysing\n")
        return web.Response(text="ok\n")

    async def _metrics(self, request: web.Request) -> web.Response:
        local = request.remote and ip_address(request.remote).is_loopback
        if not local or any(header in request.headers for header in _PROXY_HEADERS):
            self.tokens.require("view", request)
        # For 1,000 streams this takes most of a second, for which verdicts must not wait.
        async with self._scraping:  # the gated outputs need the other threads
            body = await asyncio.to_thread(generate_latest, self.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


@asynccontextmanager
async def serving(site: HttpApi, listen: Listen) -> AsyncIterator[Listen]:
    """Runs the HTTP server, and yields the address in use."""
    limiter = ConnectionLimiter(site.tokens)
    middlewares = [limiter.admit, _handle_failures, same_origin]
    app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=middlewares)
    app.add_routes(site.routes())
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, shutdown_timeout=1)
    await runner.setup()
    assert runner.server
    try:
        try:
            listener = await limiter.open(runner.server, listen)
        except OSError as error:
            raise ConfigError(f"http.listen: cannot listen on {listen}: {cause_of_failure(error)}") from None
        with closing(listener):
            yield Listen(*listener.sockets[0].getsockname()[:2])
    finally:
        await runner.cleanup()


@web.middleware
async def _handle_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException, ConnectionError:
        raise
    except BusyError as error:
        raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
    except SourceError as error:
        raise web.HTTPBadGateway(text=f"{error}\n") from None
    except Exception:
        log.exception("%s %r failed", request.method, request.path)
        raise


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    if request.path.startswith(("/whip/", "/live/")):
        response.headers.update(CORS_HEADERS)
