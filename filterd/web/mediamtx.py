"""MediaMTX's authentication hook. It keeps `raw` and `live` apart, and leaves the rest to the site."""

import logging
import secrets
from collections.abc import Callable

from aiohttp import web
from pydantic import BaseModel, ValidationError

from filterd.config import DiscoverSettings
from filterd.core.errors import SourceError
from filterd.ingest.http import RefusedError, http_request
from filterd.supervisor.discover import stream_name
from filterd.web.tokens import Tokens

log = logging.getLogger(__name__)

_TIMEOUT_S = 5.0


class _Attempt(BaseModel):
    """What MediaMTX says of a client that wants to publish or read."""

    user: str = ""
    password: str = ""
    action: str
    path: str = ""


def login_routes(
    current: Callable[[], DiscoverSettings | None], is_banned: Callable[[str], bool], tokens: Tokens
) -> list[web.RouteDef]:
    async def login(request: web.Request) -> web.Response:
        settings = current()
        if settings is None or settings.login_url is None or settings.password is None:
            raise web.HTTPNotFound()
        site, password = settings.address(settings.login_url), settings.password.get_secret_value().encode()
        try:
            attempt = _Attempt.model_validate_json(body := await request.read())
        except ValidationError:
            raise web.HTTPBadRequest(text="this is not a request of MediaMTX's\n") from None
        if attempt.user == settings.username and secrets.compare_digest(attempt.password.encode(), password):
            return web.Response(status=204)
        opened = {"publish": settings.raw, "read": settings.live, "playback": settings.live}.get(
            attempt.action
        )
        if opened is None or not attempt.path.startswith(opened) or ".." in attempt.path.split("/"):
            raise web.HTTPUnauthorized()
        if attempt.action == "publish" and is_banned(stream_name(attempt.path.removeprefix(opened))):
            raise web.HTTPUnauthorized()
        try:
            async with http_request("POST", site.url.get_secret_value(), site, _TIMEOUT_S, body):
                return web.Response(status=204)
        except SourceError as error:
            if not isinstance(error, RefusedError):
                log.warning("the site's login cannot be asked: %s", error)
            raise web.HTTPUnauthorized() from None

    return [web.post("/v1/mediamtx/login", tokens.guard("publish", login))]
