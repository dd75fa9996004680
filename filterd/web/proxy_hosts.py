"""The API for letting a host through the web proxy for a while."""

from aiohttp import web
from pydantic import Field, TypeAdapter, ValidationError

from filterd.archive.history import time_of
from filterd.config.schema import Domain
from filterd.core.errors import ConfigError
from filterd.core.settings import Section, first_problem
from filterd.proxy.allowed_hosts import AllowedHosts
from filterd.web.requests import from_body, not_saved
from filterd.web.streams import MAX_OVERRIDE_S
from filterd.web.tokens import Tokens

_DOMAIN = TypeAdapter(Domain)


class _AllowRequest(Section):
    """The body of a request to allow a host."""

    duration_s: float = Field(gt=0, le=MAX_OVERRIDE_S, strict=True)


def proxy_host_routes(hosts: AllowedHosts, tokens: Tokens) -> list[web.RouteDef]:
    async def listing(_: web.Request) -> web.Response:
        allowed = [{"host": host, "until": time_of(allow.end)} for host, allow in hosts.current.items()]
        return web.json_response({"hosts": allowed})

    async def change(request: web.Request) -> web.Response:
        duration_s = (await from_body(_AllowRequest, request)).duration_s if request.method == "PUT" else 0
        try:
            hosts.set(_DOMAIN.validate_python(request.match_info["host"]), duration_s)
        except ValidationError as error:
            raise web.HTTPBadRequest(text=f"host: {first_problem(error)}\n") from None
        except ConfigError as error:
            raise web.HTTPConflict(text=f"{error}\n") from None
        except OSError as error:
            raise not_saved(error) from None
        return await listing(request)

    return [
        web.get("/v1/proxy/hosts", tokens.guard("admin", listing)),
        web.put("/v1/proxy/hosts/{host}", tokens.guard("admin", change)),
        web.delete("/v1/proxy/hosts/{host}", tokens.guard("admin", change)),
    ]
