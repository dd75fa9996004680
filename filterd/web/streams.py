"""A stream's verdict, and an adult's power over it."""

from typing import Literal, Self

from aiohttp import web
from pydantic import Field, model_validator

from filterd.outputs.board import Board
from filterd.outputs.overrides import Overrides
from filterd.settings import Section
from filterd.web.requests import from_body
from filterd.web.tokens import Tokens

MAX_OVERRIDE_S = 7 * 24 * 3600


class _Wish(Section):
    verdict: Literal["allow", "block"]
    duration_s: float | None = Field(None, gt=0, le=MAX_OVERRIDE_S, strict=True)

    @model_validator(mode="after")
    def _never_left_open(self) -> Self:
        if self.verdict == "allow" and self.duration_s is None:
            raise ValueError("allow needs a duration_s")
        return self


def stream_of(request: web.Request, board: Board) -> str:
    if (name := request.match_info["stream"]) not in board.streams:
        raise web.HTTPNotFound(text="there is no stream of this name\n")
    return name


def stream_routes(board: Board, overrides: Overrides, tokens: Tokens) -> list[web.RouteDef]:
    async def verdict(request: web.Request) -> web.Response:
        latest = board.streams[stream_of(request, board)].latest["verdict"]
        return web.json_response(latest, status=200 if latest["verdict"] == "allow" else 403)

    async def show(request: web.Request) -> web.Response:
        return web.json_response(overrides.describe(stream_of(request, board)))

    async def override(request: web.Request) -> web.Response:
        wish = await from_body(_Wish, request)
        overrides.set(stream_of(request, board), wish.verdict, wish.duration_s)
        return await show(request)

    async def lift(request: web.Request) -> web.Response:
        overrides.set(stream_of(request, board), None)
        return await show(request)

    async def unlatch(request: web.Request) -> web.Response:
        overrides.unlatch(stream_of(request, board))
        return await show(request)

    return [
        web.get("/v1/streams/{stream}/verdict", tokens.guard("view", verdict)),
        web.get("/v1/streams/{stream}/override", tokens.guard("view", show)),
        web.post("/v1/streams/{stream}/override", tokens.guard("admin", override)),
        web.delete("/v1/streams/{stream}/override", tokens.guard("admin", lift)),
        web.delete("/v1/streams/{stream}/latch", tokens.guard("admin", unlatch)),
    ]
