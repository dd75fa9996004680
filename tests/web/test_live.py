import asyncio
import time

import aiohttp

from filterd.config import HttpSettings, Listen
from filterd.core.events import Status
from filterd.delivery.channel import OutputBatch
from filterd.delivery.channels import Channels
from filterd.state.overrides import Overrides
from filterd.web import live
from filterd.web.server import HttpApi, serving
from filterd.web.tokens import Tokens
from tests.support.states import MeteredStates


async def test_a_viewer_who_stops_reading_is_dropped_and_fifty_others_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "MAX_BEHIND_S", 2)
    states = MeteredStates()
    states.add("tv", "default", "block")
    states.update("tv", Status("idle"))
    tokens = Tokens(HttpSettings(view_token="v", publish_token="p", admin_token="a"), tmp_path)
    async with asyncio.TaskGroup() as tasks:
        channels = Channels(states, tasks, lambda name: None)
        site = HttpApi(states, states.metrics, None, tokens, channels, Overrides(tmp_path, states, print))
        async with serving(site, Listen("127.0.0.1", 0)) as listen, aiohttp.ClientSession() as session:
            url = f"http://{listen}/live/tv.ts?token=v"
            stuck = await session.get(url)
            channel = await channels.watch("tv")
            (queue,) = channel.queues
            others = [await session.get(url) for _ in range(50)]
            while queue in channel.queues:
                queue.put(OutputBatch(channel.layout, [], bytes(4 << 20), time.monotonic()))
                assert all([await other.content.readany() for other in others])
            assert len(channel.queues) == 50
            assert (
                states.metrics.registry.get_sample_value("filterd_dropped_viewers_total", {"stream": "tv"})
                == 1
            )
            stuck.close()
            channels.close("tv")
