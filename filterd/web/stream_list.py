"""The API's list of streams, and adding to it, removing from it and choosing policies."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from filterd.analysis.genres import PREFIX
from filterd.config import Config
from filterd.config.added import NetworkStream
from filterd.config.schema import StreamName
from filterd.core.captions import caption
from filterd.core.errors import ConfigError
from filterd.core.events import NO_SIGNAL, UNJUDGED, format_time
from filterd.core.settings import Section, first_problem
from filterd.iptv.access import may_watch
from filterd.state.overrides import Overrides
from filterd.state.streams import STATE_TYPES, StreamState, StreamStates
from filterd.supervisor.api_streams import ApiStreams
from filterd.web.requests import from_body, not_saved
from filterd.web.streams import stream_of
from filterd.web.tokens import Tokens

_MOST_OFFLINE = 200
_NAME = TypeAdapter(StreamName)


class _PolicyRequest(Section):
    """The body of a request to change a stream's policy."""

    policy: str


@dataclass(frozen=True, slots=True)
class StreamCatalogue:
    """What the list of streams needs of the rest of the daemon."""

    config: Callable[[], Config]
    warnings: Callable[[], list[str]]
    choose_policy: Callable[[str, str], None]
    has_publisher: Callable[[str], bool]
    left: Mapping[str, datetime]  # when publishers went


def stream_list_routes(
    states: StreamStates,
    api_streams: ApiStreams,
    overrides: Overrides,
    tokens: Tokens,
    catalogue: StreamCatalogue,
) -> list[web.RouteDef]:
    def describe(name: str) -> dict[str, Any]:
        """Returns a stream without its address, which would tell a viewer where the unfiltered source is."""
        state = states.streams[name]
        return {
            "name": name,
            "policy": state.policy,
            "removable": name in api_streams.streams,
            "monitored": state.monitored,
            "has_publisher": catalogue.has_publisher(name),
            "says": caption(_plain_reason(state, catalogue.config())),
            "override": overrides.describe(name),
            **dict.fromkeys(STATE_TYPES),
            **{kind: published.message for kind, published in state.latest.items()},
        }

    def offline() -> list[dict[str, Any]]:
        """Returns the publishers who have gone: first those with something against them, then the latest."""
        config = catalogue.config()
        listed: list[dict[str, Any]] = []
        for name in dict.fromkeys([*overrides.absent, *catalogue.left]):
            override, left = overrides.describe(name), catalogue.left.get(name)
            if (
                name not in states.streams
                and not config.playlist_claim_on(name)
                and (left or override["banned"] or override["blocks"])
            ):
                listed.append(
                    {"name": name, "left": format_time(left) if left else None, "override": override}
                )
        listed.sort(
            key=lambda each: (each["override"]["latched"], each["override"]["banned"], each["left"] or ""),
            reverse=True,
        )
        return listed

    async def list_offline(_: web.Request) -> web.Response:
        publishers = offline()
        return web.json_response({"publishers": publishers[:_MOST_OFFLINE], "total": len(publishers)})

    async def listing(request: web.Request) -> web.Response:
        if viewer := tokens.viewer(request):
            # The list holds a playlist's channel once somebody has watched it, which no profile may learn.
            plain = (name for name in states.streams if not catalogue.config().playlist_claim_on(name))
            names = [name for name in plain if may_watch(viewer.settings, name, {})]
            return web.json_response({"streams": [{"name": name} for name in names], "warnings": []})
        streams = [describe(name) | {"health": asdict(each.health)} for name, each in states.streams.items()]
        stopped = [{"name": name, "problem": problem} for name, problem in api_streams.stopped.items()]
        return web.json_response(
            {
                "streams": streams,
                "stopped": stopped,
                "policies": api_streams.policies,
                "discovers": catalogue.config().discover is not None,
                "warnings": catalogue.warnings(),
                "time": format_time(datetime.now(UTC)),
            }
        )

    async def choose_policy(request: web.Request) -> web.Response:
        name, policy = request.match_info["stream"], (await from_body(_PolicyRequest, request)).policy
        if policy not in api_streams.policies:
            raise web.HTTPBadRequest(text=f"policy: there is no policy {policy!r}\n")
        try:
            if name in api_streams.stopped:
                await api_streams.restart(name, policy)
            else:
                catalogue.choose_policy(stream_of(request, states), policy)
        except ConfigError as error:
            raise web.HTTPConflict(text=f"{error}\n") from None
        except OSError as error:
            raise not_saved(error) from None
        return web.json_response(describe(name))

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
            raise not_saved(error) from None
        return web.json_response(describe(name), status=201)

    async def remove(request: web.Request) -> web.Response:
        name = request.match_info["stream"]
        try:
            await api_streams.remove(name if name in api_streams.stopped else stream_of(request, states))
        except ConfigError as error:
            stream_of(request, states)  # another request may have removed it first
            raise web.HTTPConflict(text=f"{error}\n") from None
        except OSError as error:
            raise not_saved(error) from None
        return web.Response(status=204)

    return [
        web.get("/v1/streams", listing),
        web.get("/v1/publishers/offline", tokens.guard("admin", list_offline)),
        web.put("/v1/streams/{stream}/policy", tokens.guard("admin", choose_policy)),
        web.put("/v1/streams/{stream}", tokens.guard("admin", add)),
        web.delete("/v1/streams/{stream}", tokens.guard("admin", remove)),
    ]


def _plain_reason(state: StreamState, config: Config) -> str:
    """Returns the reason of a stream's verdict, or the curfew or dead source that lies behind it."""
    reason = state.announced.reason if state.announced else UNJUDGED
    if reason == UNJUDGED and state.status.status == "offline":
        return NO_SIGNAL
    by_genre = reason.startswith(PREFIX) and config.policies[state.policy].all_rules.curfew(datetime.now(UTC))
    return by_genre or reason
