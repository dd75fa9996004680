"""The HTTP API with its archive, and without workers."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp

from filterd.config import Config, Listen
from filterd.daemon.archiving import archiving
from filterd.review.reviews import Reviews
from filterd.state.overrides import Overrides
from filterd.supervisor.api_streams import ApiStreams
from filterd.supervisor.names import StreamNames
from filterd.web.dashboard import dashboard_routes
from filterd.web.server import HttpApi, serving
from filterd.web.stream_list import StreamCatalogue, stream_list_routes
from filterd.web.tokens import Tokens
from tests.support.states import MeteredStates


@asynccontextmanager
async def api(state_dir):
    """All but the workers, so that no source is ever opened. `tv` is a configured stream."""
    http, playlists = {"view_token": "v", "admin_token": "a"}, {"iptv": {"url": "http://127.0.0.1:1/a.m3u"}}
    config = Config(state_dir=state_dir, http=http, playlists=playlists)
    states, started = MeteredStates(), {}
    overrides, tokens = Overrides(state_dir, states, len), Tokens(config.http, state_dir)

    def add(name, settings):
        started[name] = settings
        states.add(name, "default", "block")
        overrides.add(name)

    async with archiving(config, states) as archive:
        add("tv", None)
        runner = SimpleNamespace(add=add, remove=states.remove)
        catalogue = StreamCatalogue(lambda: config, list, print, bool, {})
        reviews = Reviews(config, archive.archive_writer, archive.read_thread, overrides, lambda *_: None)
        routes = [
            *dashboard_routes(states, archive, reviews, tokens),
            *stream_list_routes(
                states, ApiStreams(config, states, StreamNames(states), runner), overrides, tokens, catalogue
            ),
        ]
        async with (
            serving(
                HttpApi(states, states.metrics, runner, tokens, None, overrides, routes),
                Listen("127.0.0.1", 0),
            ) as listen,
            aiohttp.ClientSession(f"http://{listen}") as session,
        ):

            async def ask(line, token="a", headers=None, **options):
                bearer = {"Authorization": f"Bearer {token}"} if token else {}
                async with session.request(
                    *line.split(), headers=bearer | (headers or {}), **options
                ) as reply:
                    return reply.status, await reply.text()

            yield SimpleNamespace(
                ask=ask,
                session=session,
                states=states,
                started=started,
                routes=routes,
                overrides=overrides,
                archive=archive,
                url=f"http://{listen}",
            )
