import asyncio
import os
import time
from functools import partial

import pytest

from filterd.config import Config
from filterd.daemon.proxy_server import JudgePool, serving_proxy
from filterd.proxy.jobs import Job
from filterd.proxy.reporter import ProxyReporter
from filterd.state.metrics import Metrics
from tests.support.daemon import icap_request
from tests.support.footage import with_faces, write_video
from tests.support.school import TOKEN
from tests.support.servers import free_port


class Mishap:
    """Stands in for media that does this to the process that receives it."""

    def __init__(self, action):
        self.action = action

    def __reduce__(self):
        return self.action.func, self.action.args


@pytest.mark.parametrize("action", [partial(time.sleep, 600), partial(os._exit, 1)], ids=["hangs", "crashes"])
async def test_a_failed_decoder_leaves_video_unjudged_and_is_replaced(action):
    metrics = Metrics()
    config = Config.model_validate({"proxy": {"timeout_s": 2}, "workers": 1})
    judges = JudgePool(config, metrics, ProxyReporter(metrics.registry, print))
    await judges.start()
    try:
        result = await judges.judge(Job("default", Mishap(action)))
        assert (result.problem, result.lasting) == ("its decoder crashed, or took over 2 s", False)
        assert "damaged" in (await judges.judge(Job("default", b"no video"))).problem
        assert metrics.registry.get_sample_value("filterd_worker_restarts_total") == 1
    finally:
        await judges.stop()


async def test_after_a_reload_the_same_file_is_judged_by_the_new_policy_or_profile(tmp_path):
    video = write_video(tmp_path / "face.mp4", with_faces(2, [(0, 2)], fps=5), fps=5).read_bytes()
    port, events, refusals = free_port(), asyncio.Queue(), {}

    def config(*block, **more):
        proxy = {"listen": f"127.0.0.1:{port}", "token": TOKEN, **more}
        policies = {"default": {"block": block}, "lax": {}, "mutes": {"mute": "darn"}}
        return Config(proxy=proxy, workers=1, policies=policies, profiles={"ana": {"policy": "lax"}})

    async def reason():
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(icap_request(TOKEN, video).replace(b"\r\n", b"\r\nX-Client-IP: 10.0.0.7\r\n", 1))
        event = await events.get()
        writer.close()
        return event.event.reason, event.event.profile

    report = ProxyReporter((metrics := Metrics()).registry, events.put_nowait)
    async with serving_proxy(
        config("explicit"), metrics, report, refusals.get, lambda _: False
    ) as reconfigure:
        assert await reason() == ("clean", None)
        reconfigure(config("FACE_FEMALE", "FACE_MALE"))
        assert (await reason())[0].startswith("FACE_")
        reconfigure(config("FACE_FEMALE", "FACE_MALE", clients=[{"profile": "ana", "subnets": ["10.0.0.7"]}]))
        assert await reason() == ("clean", "ana")
        refusals["ana"] = "paused"
        assert await reason() == ("paused", "ana")
        reconfigure(config("explicit", policy="mutes"))
        assert await reason() == ("unjudged", None)
