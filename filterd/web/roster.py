"""The list of streams, and adding to and removing from it."""

import asyncio
import logging
from collections import defaultdict
from typing import Any, Protocol

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from filterd.config import Config, StreamSettings
from filterd.config.added import NetworkStream, load_added, save_added
from filterd.config.schema import StreamName
from filterd.config.values import MAX_STREAMS
from filterd.errors import ConfigError
from filterd.events import Status
from filterd.outputs.board import Board
from filterd.outputs.overrides import Overrides
from filterd.settings import first_problem
from filterd.web.requests import from_body
from filterd.web.streams import stream_of
from filterd.web.tokens import Tokens

log = logging.getLogger(__name__)

_NAME = TypeAdapter(StreamName)
_HEALTH = {
    "filterd_lag_seconds": "lag_s",
    "filterd_frames_total": "frames",
    "filterd_dropped_frames_total": "dropped_frames",
    "filterd_reconnects_total": "reconnects",
}


class Runner(Protocol):
    """What the roster needs of the supervisor."""

    def add(self, name: str, settings: StreamSettings) -> None: ...

    def remove(self, name: str) -> None: ...


class Roster:
    """Starts the streams that were added earlier. Those of the configuration must be running already."""

    def __init__(self, config: Config, board: Board, runner: Runner, overrides: Overrides) -> None:
        self._board, self._runner, self._overrides = board, runner, overrides
        self.changing = asyncio.Lock()
        self._saved = load_added(config.state_dir)
        self.streams: dict[str, StreamSettings] = {}
        self.reconfigure(config)

    def refuse_conflicts(self, config: Config) -> None:
        """A reload must not take away what a running stream needs."""
        for name, stream in self.streams.items():
            if problem := _conflict(name, stream, config):
                raise ConfigError(f"the stream {name}, added by API, must be removed first: {problem}")
        if len(self.streams) + len(config.streams) > MAX_STREAMS:
            raise ConfigError(f"with those added by API, there would be over {MAX_STREAMS} streams")

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name, stream in self._saved.items():
            if name in self.streams:
                continue
            if problem := self._objection(name, stream):
                log.error("%s, added by API, is not started: %s", name, problem)
            else:
                self._start(name, stream)

    def routes(self, tokens: Tokens) -> list[web.RouteDef]:
        return [
            web.get("/v1/streams", tokens.guard("view", self._list)),
            web.put("/v1/streams/{stream}", tokens.guard("admin", self._add)),
            web.delete("/v1/streams/{stream}", tokens.guard("admin", self._remove)),
        ]

    async def _list(self, _: web.Request) -> web.Response:
        health: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for family in self._board.metrics.registry.restricted_registry(_HEALTH).collect():
            for sample in family.samples:
                health[sample.labels["stream"]][_HEALTH[sample.name]] = round(sample.value, 3)
        streams = [self._describe(name) | {"health": health[name]} for name in self._board.streams]
        return web.json_response({"streams": streams, "policies": list(self._config.policies)})

    async def _add(self, request: web.Request) -> web.Response:
        try:
            name = _NAME.validate_python(request.match_info["stream"])
        except ValidationError as error:
            raise web.HTTPBadRequest(text=f"{first_problem(error)}\n") from None
        stream = await from_body(NetworkStream, request)
        async with self.changing:
            if problem := self._objection(name, stream):
                refusal = web.HTTPConflict if name in self._board.streams else web.HTTPBadRequest
                raise refusal(text=f"{problem}\n")
            await self._save(self._saved | {name: stream})
            self._start(name, stream)
        return web.json_response(self._describe(name), status=201)

    async def _remove(self, request: web.Request) -> web.Response:
        async with self.changing:
            if (name := stream_of(request, self._board)) not in self.streams:
                raise web.HTTPConflict(
                    text="this stream comes from the configuration file; remove it there\n"
                )
            await self._save({other: stream for other, stream in self._saved.items() if other != name})
            del self.streams[name]
            self._board.lose(name, Status("ended", "it was removed"))
            self._runner.remove(name)
        return web.Response(status=204)

    def _objection(self, name: str, stream: NetworkStream) -> str | None:
        if name in self._board.streams:
            return "there is a stream of this name already"
        if len(self._board.streams) >= MAX_STREAMS:
            return f"there are {MAX_STREAMS} streams, which is the limit"
        return _conflict(name, stream, self._config)

    def _start(self, name: str, stream: NetworkStream) -> None:
        self.streams[name] = stream
        self._runner.add(name, stream)

    async def _save(self, streams: dict[str, NetworkStream]) -> None:
        try:
            await asyncio.to_thread(save_added, self._config.state_dir, streams)
        except OSError as error:
            raise web.HTTPInsufficientStorage(text=f"nothing was changed: {error.strerror}\n") from None
        self._saved = streams

    def _describe(self, name: str) -> dict[str, Any]:
        """Without its address, which would tell a viewer where the unfiltered source is."""
        state = self._board.streams[name]
        return {
            "name": name,
            "policy": state.policy,
            "removable": name in self.streams,
            "override": self._overrides.describe(name),
            **{kind: state.latest.get(kind) for kind in ("status", "verdict", "genre")},
        }


def _conflict(name: str, stream: StreamSettings, config: Config) -> str | None:
    if name in config.streams:
        return "the configuration file has a stream of this name"
    if playlist := config.playlist_of(name):
        return f"names that start with '{playlist}.' are the playlist's"
    if stream.policy not in config.policies:
        return f"there is no policy {stream.policy!r}; there are {', '.join(config.policies)}"
    return None
