"""The API for blocks: their list, why each happened, its review, and the pardons."""

import asyncio
from typing import Any

from aiohttp import web
from pydantic import Field

from filterd.archive import blocks, history
from filterd.archive.store import ArchiveError, ArchiveStore
from filterd.core.settings import Section
from filterd.core.timeline import TimelineSpan
from filterd.review.pardon_store import PardonError
from filterd.review.reviews import Reviews
from filterd.review.thresholds import thresholds_for
from filterd.web.history import ArchiveAccess, SelectionQuery
from filterd.web.requests import from_body, from_query
from filterd.web.tokens import Tokens

MAX_PAGE = 10_000


class _BlocksQuery(SelectionQuery):
    """The query parameters of `/v1/blocks`."""

    unreviewed: bool = False
    genres: bool = True
    offset: int = Field(0, ge=0, lt=1 << 63)
    limit: int = Field(100, ge=1, le=MAX_PAGE)


class _FrameQuery(Section):
    """The query parameter that asks for a frame without its blur."""

    sharp: bool = False


class _ReviewRequest(Section):
    """The body of a review."""

    wrong: bool = Field(strict=True)


def block_routes(archive: ArchiveAccess, reviews: Reviews, tokens: Tokens) -> list[web.RouteDef]:
    async def block_of(request: web.Request) -> TimelineSpan:
        if block := await archive.read_current(lambda store: blocks.find(store, request.match_info["id"])):
            return block
        raise web.HTTPNotFound(text="the archive has no such block\n")

    def describe(block: TimelineSpan) -> dict[str, Any]:
        pardoned = {"pardoned": block.id in reviews.pardons}
        return history.describe(block, archive.archive_writer.standing) | pardoned

    def frames_of(block: TimelineSpan) -> list[dict[str, Any]]:
        held = reviews.stills.of(block) if reviews.stills and block.blocks_content else []
        since_s = block.positions_s[0] if block.positions_s else 0
        return [
            {
                "id": each.number,
                "offset": round(each.still.position_s - since_s, 3),
                "score": each.still.score,
            }
            for each in held
        ]

    async def listing(request: web.Request) -> web.Response:
        asked, standing = from_query(_BlocksQuery, request), archive.archive_writer.standing
        wanted = blocks.BlockFilter(asked.unreviewed, asked.genres)

        def respond(store: ArchiveStore) -> web.Response:
            page, total = blocks.newest(store, asked.selection, wanted, asked.offset, asked.limit)
            return web.json_response(
                {"blocks": [history.describe(each, standing) for each in page], "total": total}
            )

        return await archive.read_current(respond)

    async def why(request: web.Request) -> web.Response:
        block = await block_of(request)
        found = await archive.read(
            lambda store: blocks.what_was_on(store, block) | blocks.measurements(store, block)
        )
        review = {"frames": frames_of(block), "review": reviews.stills is not None}
        thresholds = await asyncio.to_thread(thresholds_for, reviews.config, block.cause.get("policy"))
        return web.json_response({"block": describe(block), "thresholds": thresholds} | review | found)

    async def frame(request: web.Request) -> web.Response:
        sharp, block = from_query(_FrameQuery, request).sharp, await block_of(request)
        for held in reviews.stills.all_of(block) if reviews.stills else ():
            if str(held.number) == request.match_info["frame"]:
                return web.Response(
                    body=held.still.sharp if sharp else held.still.blurred, content_type="image/jpeg"
                )
        raise web.HTTPNotFound(text="no such frame is held\n")

    async def review(request: web.Request) -> web.Response:
        wrong, block = (await from_body(_ReviewRequest, request)).wrong, await block_of(request)
        if not block.blocks_content:
            raise web.HTTPConflict(text="only a block for what the video shows can be reviewed\n")
        try:
            await reviews.mark(block, wrong)
        except (PardonError, ArchiveError) as error:
            raise _not_kept(error) from None
        return web.json_response(describe(block) | {"wrong": wrong})

    async def pardons(_: web.Request) -> web.Response:
        return web.json_response({"pardons": list(reviews.pardons.values())})

    async def withdraw(request: web.Request) -> web.Response:
        try:
            if not await reviews.withdraw(request.match_info["id"]):
                raise web.HTTPNotFound(text="there is no such pardon\n")
        except PardonError as error:
            raise _not_kept(error) from None
        return web.Response(status=204)

    return [
        web.get("/v1/blocks", tokens.guard("admin", listing)),
        web.get("/v1/blocks/{id}", tokens.guard("admin", why)),
        web.get("/v1/blocks/{id}/frames/{frame}", tokens.guard("admin", frame)),
        web.post("/v1/blocks/{id}/review", tokens.guard("admin", review)),
        web.get("/v1/pardons", tokens.guard("admin", pardons)),
        web.delete("/v1/pardons/{id}", tokens.guard("admin", withdraw)),
    ]


def _not_kept(error: Exception) -> web.HTTPException:
    return web.HTTPInsufficientStorage(text=f"{error}\n")
