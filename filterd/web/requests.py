"""Checks what requests to the JSON API bring."""

from aiohttp import web
from pydantic import BaseModel, ValidationError

from filterd.core.settings import first_problem
from filterd.web.tokens import Handler


@web.middleware
async def same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses the API to other sites' pages, even with a token. Browsers tell in one of two ways."""
    if request.path.startswith("/v1/"):
        if site := request.headers.get("Sec-Fetch-Site"):
            foreign = site not in ("same-origin", "none")
        else:
            origin = request.headers.get("Origin")
            foreign = origin is not None and origin.partition("://")[2] != request.host
        if foreign:
            raise web.HTTPForbidden(text="pages of other origins may not use the API\n")
    return await handler(request)


def from_query[M: BaseModel](model: type[M], request: web.Request) -> M:
    try:
        return model.model_validate({key: value for key, value in request.query.items() if key != "token"})
    except ValidationError as error:
        raise web.HTTPBadRequest(text=f"{first_problem(error)}\n") from None


async def from_body[M: BaseModel](model: type[M], request: web.Request) -> M:
    try:
        return model.model_validate_json(await request.read())
    except ValidationError as error:
        raise web.HTTPBadRequest(text=f"{first_problem(error)}\n") from None


def not_saved(error: OSError) -> web.HTTPException:
    return web.HTTPInsufficientStorage(text=f"nothing was changed: {error.strerror}\n")
