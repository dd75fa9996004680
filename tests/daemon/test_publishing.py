import asyncio
import socket

from filterd.core.events import Status
from filterd.delivery import rtsp_publishing
from filterd.delivery.channels import Channels
from filterd.gate.settings import PublishSettings
from tests.support.states import MeteredStates


async def test_a_server_that_never_answers_costs_only_its_session(monkeypatch, caplog):
    monkeypatch.setattr(rtsp_publishing, "MAX_BEHIND_S", 0.5)
    states = MeteredStates()
    states.add("tv", "default", "block")
    states.update("tv", Status("idle"))
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        settings = PublishSettings(url=f"rtsp://me:s3cret@127.0.0.1:{frozen.getsockname()[1]}/live/s3cret")
        async with asyncio.TaskGroup() as tasks:
            channels = Channels(states, tasks, lambda name: None)
            publisher = tasks.create_task(
                rtsp_publishing.keep_publishing("tv", settings, channels, states, states.metrics)
            )
            with (await channels.watch("tv")).subscribe() as viewer:
                while "cannot publish" not in caplog.text:
                    assert await viewer.take()
            publisher.cancel()
            channels.close("tv")
    assert "s3cret" not in caplog.text
