"""The API for what each profile watches, and for an adult's power over its time."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from aiohttp import web
from pydantic import Field

from filterd.core.captions import caption
from filterd.core.settings import Section
from filterd.state.profiles import ProfileStates
from filterd.web.requests import from_body
from filterd.web.streams import MAX_OVERRIDE_S
from filterd.web.tokens import Tokens

_MAX_EXTRA_S = 24 * 3600


class _PauseRequest(Section):
    """The body of a request to pause a profile. Without a duration the pause stands until it is ended."""

    duration_s: float | None = Field(None, gt=0, le=MAX_OVERRIDE_S, strict=True)


class _TimeRequest(Section):
    """The body of a request to give a profile more time."""

    duration_s: float = Field(gt=0, le=_MAX_EXTRA_S, strict=True)


def profile_routes(
    profiles: ProfileStates, slate_reason: Callable[[str, str], str | None], tokens: Tokens
) -> list[web.RouteDef]:
    """`slate_reason` tells why a stream is not shown to a profile, if it is not."""

    def describe(profile: str) -> dict[str, Any]:
        state, refusal = profiles.latest[profile], profiles.refusal(profile)
        reasons = {stream: slate_reason(stream, profile) for stream in state.watching}
        return asdict(state) | {
            "says": refusal and caption(refusal),
            "slates": {stream: caption(reason) for stream, reason in reasons.items() if reason},
            "days": {
                day.isoformat(): {genre: round(seconds) for genre, seconds in watched.genres.items()}
                for day, watched in profiles.record(profile).days.items()
            },
        }

    def profile_of(request: web.Request) -> str:
        if (profile := request.match_info["profile"]) not in profiles.latest:
            raise web.HTTPNotFound(text="there is no profile of this name\n")
        return profile

    async def listing(_: web.Request) -> web.Response:
        return web.json_response({"profiles": list(map(describe, profiles.latest))})

    async def pause(request: web.Request) -> web.Response:
        asked = await from_body(_PauseRequest, request) if request.can_read_body else _PauseRequest()
        profiles.pause(profile := profile_of(request), request.method == "POST", asked.duration_s)
        return web.json_response(describe(profile))

    async def give_time(request: web.Request) -> web.Response:
        asked = await from_body(_TimeRequest, request)
        profiles.give_time(profile := profile_of(request), asked.duration_s)
        return web.json_response(describe(profile))

    return [
        web.get("/v1/profiles", tokens.guard("admin", listing)),
        web.post("/v1/profiles/{profile}/pause", tokens.guard("admin", pause)),
        web.delete("/v1/profiles/{profile}/pause", tokens.guard("admin", pause)),
        web.post("/v1/profiles/{profile}/time", tokens.guard("admin", give_time)),
    ]
