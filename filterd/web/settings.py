"""The API by which the dashboard reads and edits topics, policies, profiles and playlists."""

import asyncio
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, cast

from aiohttp import web
from pydantic import RootModel

from filterd.classify.genre_tree import load_genre_models
from filterd.classify.topics import load_topic_model
from filterd.config.edits import SECTIONS, EditedConfig, SectionName, Values
from filterd.core.errors import FilterdError
from filterd.iptv.access import has_playlist
from filterd.iptv.tuner import Tuner
from filterd.policy.settings import BUILT_IN
from filterd.web.requests import from_body, not_saved
from filterd.web.tokens import Tokens, profile_role

_MOST_GROUPS = 2000


class Editor(Protocol):
    """What these routes need of the daemon."""

    @property
    def settings(self) -> EditedConfig: ...

    async def edit(self, section: SectionName, name: str, values: Values | None) -> None: ...

    async def renew_token(self, profile: str) -> None: ...


def settings_routes(editor: Editor, tuners: dict[str, Tuner], tokens: Tokens) -> list[web.RouteDef]:
    def describe(section: SectionName, name: str) -> dict[str, Any]:
        """Returns an entry in the form in which it can be set. A playlist's address is never given."""
        settings = editor.settings
        entry, in_file = (
            getattr(settings.config, section).get(name),
            getattr(settings.file, section).get(name),
        )
        built_in = section == "policies" and in_file is not None and in_file == BUILT_IN.get(name)
        keys = set(SECTIONS[section].keys) - {"url"}
        edit = settings.edits.sections.get(section, {}).get(name)
        given = {key: value for key, value in (edit or {}).items() if key in keys}
        described = {
            "name": name,
            "origin": "built in" if built_in else "file" if in_file else "dashboard",
            "edited": edit is not None,
            "problem": settings.problems.get((section, name)),
            "values": entry.model_dump(mode="json", by_alias=True, include=keys) if entry else given,
        }
        if entry and section == "profiles":
            described |= {
                "token": tokens.of(profile_role(name)),
                "token_in_file": entry.token is not None,
                "offered_playlists": [each for each in tuners if has_playlist(entry, each)],
            }
        if entry and section == "playlists":
            described |= _lineup_of(tuners[name])
        return described

    async def listing(_: web.Request) -> web.Response:
        choices = await asyncio.to_thread(_choices, editor.settings.config.models.genre)
        settings = editor.settings
        names = {s: getattr(settings.config, s) | settings.edits.sections.get(s, {}) for s in SECTIONS}
        return web.json_response({s: [describe(s, name) for name in names[s]] for s in SECTIONS} | choices)

    async def change(request: web.Request) -> web.Response:
        section, name = cast(SectionName, request.match_info["section"]), request.match_info["name"]
        values = (await from_body(RootModel[Values], request)).root if request.method == "PUT" else None
        if values is None and name not in editor.settings.edits.sections.get(section, {}):
            raise web.HTTPConflict(text="nothing of this entry was set in the dashboard\n")
        try:
            # A client that goes away must not leave a change half made.
            await asyncio.shield(editor.edit(section, name, values))
        except FilterdError as error:
            raise (web.HTTPConflict if values is None else web.HTTPBadRequest)(text=f"{error}\n") from None
        except OSError as error:
            raise not_saved(error) from None
        return web.Response(status=204)

    async def renew_token(request: web.Request) -> web.Response:
        try:
            await editor.renew_token(request.match_info["profile"])
        except FilterdError as error:
            raise web.HTTPConflict(text=f"{error}\n") from None
        return web.Response(status=204)

    entry = f"/v1/settings/{{section:{'|'.join(SECTIONS)}}}/{{name:[^/]+}}"
    return [
        web.get("/v1/settings", tokens.guard("admin", listing)),
        web.put(entry, tokens.guard("admin", change)),
        web.delete(entry, tokens.guard("admin", change)),
        web.delete("/v1/profiles/{profile}/token", tokens.guard("admin", renew_token)),
    ]


def _lineup_of(tuner: Tuner) -> dict[str, Any]:
    provider = tuner.provider
    if provider.lineup is None:
        return {"status": provider.problem or "it is being read", "offered_groups": []}
    titles = {entry.attributes.get("group-title", "") for entry in provider.lineup.channels.values()}
    groups = {group.strip() for title in titles for group in title.split(";")} - {""}
    return {"status": str(provider.lineup), "offered_groups": sorted(groups)[:_MOST_GROUPS]}


@lru_cache(maxsize=1)
def _choices(genre_model: Path | None) -> dict[str, list[str]]:
    """Returns the genres and the built-in topics that a policy can name."""
    root = load_genre_models(genre_model, with_embedding=False, with_scenes=False)[0].root
    genres = {node.genre for _, node in root.walk() if node.genre} | ({"sport"} if not genre_model else set())
    return {
        "genres": sorted(genres),
        "built_in_topics": [topic.name for topic in load_topic_model().built_in],
    }
