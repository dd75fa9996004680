"""The API for a stream's verdict, and for an adult's power over it."""

import asyncio
import time
from typing import Literal, Self

from aiohttp import web
from pydantic import Field, model_validator

from filterd.config.values import is_stream_name
from filterd.core.events import UNJUDGED
from filterd.core.settings import Section
from filterd.state.overrides import Overrides
from filterd.state.streams import StreamState, StreamStates
from filterd.web.requests import from_body
from filterd.web.tokens import Tokens

MAX_OVERRIDE_S = 7 * 24 * 3600
_ON_ITS_WAY_S = 1.0  # the age of a worker's last report, and the video that has yet to reach it
_SETTLE_S = 15.0


class _OverrideRequest(Section):
    """The body of a request to override a stream's verdict."""

    verdict: Literal["allow", "block"]
    duration_s: float | None = Field(None, gt=0, le=MAX_OVERRIDE_S, strict=True)

    @model_validator(mode="after")
    def _never_left_open(self) -> Self:
        if self.verdict == "allow" and self.duration_s is None:
            raise ValueError("allow needs a duration_s")
        return self


def stream_of(request: web.Request, states: StreamStates) -> str:
    """Returns the name of the stream that a request is about, or answers 404."""
    if not states.find(name := request.match_info["stream"]):
        raise no_such_stream()
    return name


def no_such_stream() -> web.HTTPException:
    return web.HTTPNotFound(text="there is no stream of this name\n")


async def _stays_allowed(state: StreamState) -> bool:
    """Waits until all the video that exists by now is judged, and tells whether the verdict held."""
    verdict, deadline_s = state.announced, time.monotonic() + _SETTLE_S
    newest_s = state.position_s + state.health.lag_s + _ON_ITS_WAY_S
    while verdict and state.announced is verdict and time.monotonic() < deadline_s:
        if state.judged_s > newest_s or verdict.reason == UNJUDGED:
            return True
        await asyncio.sleep(0.05)
    return False


def stream_routes(states: StreamStates, overrides: Overrides, tokens: Tokens) -> list[web.RouteDef]:
    async def verdict(request: web.Request) -> web.Response:
        state = states.streams[stream_of(request, states)]
        allowed = state.announced is not None and state.announced.verdict == "allow"
        if allowed and "settled" in request.query:
            allowed = await _stays_allowed(state)
        return web.json_response(state.latest["verdict"].message, status=200 if allowed else 403)

    def known(request: web.Request) -> str:
        """Returns the name of a stream that is present, or that has left a record."""
        name = request.match_info["stream"]
        return name if not states.find(name) and name in overrides.absent else stream_of(request, states)

    async def show(request: web.Request) -> web.Response:
        return web.json_response(overrides.describe(known(request)))

    async def override(request: web.Request) -> web.Response:
        asked = await from_body(_OverrideRequest, request)
        overrides.set(stream_of(request, states), asked.verdict, asked.duration_s)
        return await show(request)

    async def lift(request: web.Request) -> web.Response:
        overrides.set(stream_of(request, states), None)
        return await show(request)

    async def unlatch(request: web.Request) -> web.Response:
        overrides.unlatch(known(request))
        return web.json_response(overrides.describe(request.match_info["stream"]))

    async def ban(request: web.Request) -> web.Response:
        if not is_stream_name(name := request.match_info["stream"]):
            raise no_such_stream()
        states.find(name)
        overrides.ban(name, request.method == "PUT")
        return web.json_response(overrides.describe(name))

    return [
        web.get("/v1/streams/{stream}/verdict", tokens.guard("view", verdict)),
        web.get("/v1/streams/{stream}/override", tokens.guard("view", show)),
        web.post("/v1/streams/{stream}/override", tokens.guard("admin", override)),
        web.delete("/v1/streams/{stream}/override", tokens.guard("admin", lift)),
        web.delete("/v1/streams/{stream}/latch", tokens.guard("admin", unlatch)),
        web.put("/v1/streams/{stream}/ban", tokens.guard("admin", ban)),
        web.delete("/v1/streams/{stream}/ban", tokens.guard("admin", ban)),
    ]
