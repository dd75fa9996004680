"""The API's list of streams, and adding to and removing from it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from filterd.config.added import NetworkStream
from filterd.config.schema import StreamName
from filterd.core.errors import ConfigError
from filterd.core.settings import first_problem
from filterd.state.overrides import Overrides
from filterd.state.streams import STATE_TYPES, StreamStates
from filterd.supervisor.api_streams import ApiStreams
from filterd.web.requests import from_body
from filterd.web.streams import stream_of
from filterd.web.tokens import Tokens

_NAME = TypeAdapter(StreamName)


def stream_list_routes(
    states: StreamStates,
    api_streams: ApiStreams,
    overrides: Overrides,
    tokens: Tokens,
    warnings: Callable[[], list[str]],
) -> list[web.RouteDef]:
    def describe(name: str) -> dict[str, Any]:
        """Returns a stream without its address, which would tell a viewer where the unfiltered source is."""
        state = states.streams[name]
        return {
            "name": name,
            "policy": state.policy,
            "removable": name in api_streams.streams,
            "override": overrides.describe(name),
            **dict.fromkeys(STATE_TYPES),
            **{kind: published.message for kind, published in state.latest.items()},
        }

    async def listing(_: web.Request) -> web.Response:
        streams = [describe(name) | {"health": asdict(each.health)} for name, each in states.streams.items()]
        return web.json_response(
            {"streams": streams, "policies": api_streams.policies, "warnings": warnings()}
        )

    async def add(request: web.Request) -> web.Response:
        try:
            name = _NAME.validate_python(request.match_info["stream"])
        except ValidationError as error:
            raise web.HTTPBadRequest(text=f"{first_problem(error)}\n") from None
        stream = await from_body(NetworkStream, request)
        try:
            await api_streams.add(name, stream)
        except ConfigError as error:
            refusal = web.HTTPConflict if name in states.streams else web.HTTPBadRequest
            raise refusal(text=f"{error}\n") from None
        except OSError as error:
            raise _not_saved(error) from None
        return web.json_response(describe(name), status=201)

    async def remove(request: web.Request) -> web.Response:
        try:
            await api_streams.remove(stream_of(request, states))
        except ConfigError as error:
            stream_of(request, states)  # another request may have removed it first
            raise web.HTTPConflict(text=f"{error}\n") from None
        except OSError as error:
            raise _not_saved(error) from None
        return web.Response(status=204)

    return [
        web.get("/v1/streams", tokens.guard("view", listing)),
        web.put("/v1/streams/{stream}", tokens.guard("admin", add)),
        web.delete("/v1/streams/{stream}", tokens.guard("admin", remove)),
    ]


def _not_saved(error: OSError) -> web.HTTPException:
    return web.HTTPInsufficientStorage(text=f"nothing was changed: {error.strerror}\n")
