import asyncio
import gc

from filterd.config import Config, StreamSettings
from filterd.delivery.channel import Viewing
from filterd.engine.analyzer import Analyzer
from filterd.worker.main import Worker
from filterd.worker.messages import (
    ControlGate,
    GateControl,
    SourceClosed,
    StartStream,
    StopStream,
    StreamReport,
)
from tests.support.footage import with_faces, write_video
from tests.support.provider import PASSWORD, USER, IptvProvider


async def test_a_stopped_stream_releases_its_source_and_its_pictures(clean):
    replies = []

    def analyzers():
        return sum(type(thing) is Analyzer for thing in gc.get_objects())

    async def until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.2)

    async def commands():
        yield StartStream(0, StreamSettings(url=str(clean), loop=True), 0)
        yield ControlGate(0, GateControl(Viewing(0)))
        await until(lambda: any(isinstance(reply, StreamReport) and reply.position_s for reply in replies))
        assert analyzers() == before + 1
        yield StopStream(0)
        await until(lambda: SourceClosed(0) in replies and analyzers() <= before)

    gc.collect()
    gc.disable()  # left to itself, the collector might come at any time, or not for hours
    before = analyzers()
    try:
        await Worker(Config(), replies.append).serve(commands())
    finally:
        gc.enable()


async def test_a_stream_that_starts_again_never_holds_two_connections(tmp_path):
    video = write_video(tmp_path / "tv.ts", with_faces(20, [], width=160, height=90), options={"g": "15"})
    with IptvProvider([video]) as provider:
        settings = StreamSettings(url=f"{provider.url}/live/{USER}/{PASSWORD}/0.ts")

        async def commands():
            seen = set()
            for key in range(2):
                yield StartStream(key, settings, 0.0)
                while provider.connections <= seen:
                    await asyncio.sleep(0.01)
                seen |= provider.connections
                yield StopStream(key)

        await Worker(Config(), lambda _: None).serve(commands())
    assert provider.most_at_once == 1


async def test_a_run_that_is_stopped_before_it_begins_reports_its_source_closed():
    replies = []

    async def commands():
        yield StartStream(0, StreamSettings(url="whip:"), 0)
        yield StopStream(0)

    await Worker(Config(), replies.append).serve(commands())
    assert replies == [SourceClosed(0)]
