"""The search's part of the API."""

import asyncio

from aiohttp import web
from pydantic import Field

from filterd.archive import history
from filterd.core.errors import FilterdError, ModelError
from filterd.core.settings import Section
from filterd.search.ranking import MAX_RESULTS, ShotSearch, has_scenes, latest
from filterd.search.sketch import Sketch
from filterd.search.words import WordsQuery
from filterd.web.history import ArchiveAccess
from filterd.web.requests import from_body, from_query
from filterd.web.tokens import Tokens

MAX_UPLOAD_BYTES = 64 << 20
_MOST_UPLOADS = 4  # one is read, and the others wait
_UPLOAD_S = 120.0
_SHOT = "{shot:[0-9]{1,18}}"


class _Limit(Section):
    """The query parameter that limits the number of shots in an answer."""

    limit: int = Field(12, ge=1, le=MAX_RESULTS)


def search_routes(archive: ArchiveAccess, tokens: Tokens) -> list[web.RouteDef]:
    search, uploading, encoding = ShotSearch(), asyncio.Lock(), asyncio.Lock()
    uploads = asyncio.Semaphore(_MOST_UPLOADS)

    async def newest(request: web.Request) -> web.Response:
        limit = from_query(_Limit, request).limit
        return web.json_response(await archive.read(lambda store: latest(store, limit)))

    async def picture(request: web.Request) -> web.Response:
        if jpeg := await archive.read(lambda store: history.picture(store, int(request.match_info["shot"]))):
            return web.Response(body=jpeg, content_type="image/jpeg")
        raise web.HTTPNotFound(text="no picture of this shot is kept\n")

    async def similar(request: web.Request) -> web.Response:
        shot, limit = int(request.match_info["shot"]), from_query(_Limit, request).limit
        if found := await archive.read(lambda store: search.like_shot(store, shot, limit)):
            return web.json_response(found)
        raise web.HTTPNotFound(text="the archive has no such shot\n")

    async def by_example(request: web.Request) -> web.Response:
        limit = from_query(_Limit, request).limit
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise _too_large()
        if uploads.locked():
            raise web.HTTPServiceUnavailable(
                text="other uploads are being read\n", headers={"Retry-After": "2"}
            )
        try:
            async with uploads, uploading, asyncio.timeout(_UPLOAD_S):
                upload = await request.clone(client_max_size=MAX_UPLOAD_BYTES).read()
                example = await archive.describe(upload)
        except web.HTTPRequestEntityTooLarge:
            raise _too_large() from None
        except FilterdError as error:
            raise web.HTTPBadRequest(text=f"the upload cannot be used: {error}\n") from None
        except TimeoutError:
            raise web.HTTPServiceUnavailable(text=f"the upload was not read in {_UPLOAD_S:g} s\n") from None
        return web.json_response(await archive.read(lambda store: search.like(store, example, limit)))

    async def by_sketch(request: web.Request) -> web.Response:
        limit, sketch = from_query(_Limit, request).limit, await from_body(Sketch, request)
        return web.json_response(await archive.read(lambda store: search.sketched(store, sketch, limit)))

    async def by_words(request: web.Request) -> web.Response:
        limit, query = from_query(_Limit, request).limit, await from_body(WordsQuery, request)
        if not await archive.read(has_scenes):
            return web.json_response({"compared": 0, "shots": []})
        try:
            async with encoding:
                words = await archive.encode_text(query.text)
        except ModelError as error:
            raise web.HTTPServiceUnavailable(text=f"{error}\n", headers={"Retry-After": "10"}) from None
        return web.json_response(await archive.read(lambda store: search.described(store, words, limit)))

    return [
        web.get("/v1/shots", tokens.guard("admin", newest)),
        web.get(f"/v1/shots/{_SHOT}/picture", tokens.guard("admin", picture)),
        web.get(f"/v1/shots/{_SHOT}/similar", tokens.guard("admin", similar)),
        web.post("/v1/search/example", tokens.guard("admin", by_example)),
        web.post("/v1/search/sketch", tokens.guard("admin", by_sketch)),
        web.post("/v1/search/text", tokens.guard("admin", by_words)),
    ]


def _too_large() -> web.HTTPException:
    text = f"the file is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MB\n"
    return web.HTTPRequestEntityTooLarge(MAX_UPLOAD_BYTES, 0, text=text)
