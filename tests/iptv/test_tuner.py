import asyncio
import random
from contextlib import asynccontextmanager, suppress

import pytest

from filterd.config import PlaylistSettings
from filterd.core.errors import SourceError
from filterd.iptv import tuner as module
from filterd.iptv.provider import Provider
from filterd.iptv.tuner import BusyError, Tuner
from tests.support.provider import PASSWORD, IptvProvider, xtream_playlist


class Streams:
    """Its connections take a moment to close."""

    def __init__(self):
        self.listed, self.pulled, self.most_pulled = set(), set(), 0

    def register(self, name, _settings):
        assert name not in self.listed
        self.listed.add(name)

    def is_film(self, _name):
        return False

    def start(self, name, _settings):
        assert name in self.listed - self.pulled
        self.pulled.add(name)
        self.most_pulled = max(self.most_pulled, len(self.pulled))

    async def pause(self, name):
        await asyncio.sleep(0.01)
        self.pulled.remove(name)

    def remove(self, name):
        assert name not in self.pulled
        self.listed.remove(name)


@asynccontextmanager
async def tuning(folder, monkeypatch, max_active):
    for name, value in {"LINGER_S": 0.02, "_PATIENCE_S": 0.02, "_TICK_S": 0.002, "MAX_IDLE": 3}.items():
        monkeypatch.setattr(module, name, value)
    (path := folder / "tv.m3u").write_bytes(xtream_playlist("http://p.example", 8))
    async with asyncio.TaskGroup() as tasks:
        provider = Provider("tv", PlaylistSettings(url=str(path), max_active=max_active))
        tuner = Tuner(provider, streams := Streams(), tasks)
        await provider.tried.wait()
        yield tuner, streams
        tuner.stop()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def test_however_viewers_zap_the_providers_limit_holds_and_all_is_released(tmp_path, monkeypatch):
    async def zap(draw):
        for _ in range(25):
            name = f"tv.uk-channel-{draw.randrange(8)}"
            with suppress(BusyError):
                async with tuner.viewing(name, draw.choice([0, 0.01])):
                    await until(lambda name=name: name in streams.pulled)

    async with tuning(tmp_path, monkeypatch, max_active=2) as (tuner, streams):
        await asyncio.gather(*(zap(random.Random(seed)) for seed in range(4)))
        await until(lambda: not streams.pulled)
        assert tuner.register("tv.uk-channel-0")
        assert not tuner.register("tv.other")
        assert (streams.most_pulled, len(streams.listed)) == (2, 3)


async def test_a_viewer_is_never_displaced_and_shares_the_connection(tmp_path, monkeypatch):
    async with (
        tuning(tmp_path, monkeypatch, max_active=1) as (tuner, streams),
        tuner.viewing("tv.uk-channel-0", 0),
    ):
        with pytest.raises(BusyError, match="max_active is 1"):
            await tuner.viewing("tv.uk-channel-1", 0).__aenter__()
        async with tuner.viewing("tv.uk-channel-0", 0):
            assert streams.pulled == {"tv.uk-channel-0"}


async def test_a_failed_refresh_keeps_the_channels_and_names_the_cause(caplog):
    with IptvProvider() as server:
        provider = Provider(
            "tv", PlaylistSettings(url=server.playlist_url).model_copy(update={"refresh_h": 1e-5})
        )
        refreshing = asyncio.create_task(provider.keep_current())
        await provider.tried.wait()
        server.playlist = None
        await until(lambda: provider.problem)
        refreshing.cancel()
    assert len(provider.lineup.channels) == 4
    assert "playlist tv: the server refused the user name or password" in caplog.text
    with pytest.raises(SourceError, match="Connection refused") as failure:
        await provider.load()
    assert PASSWORD not in caplog.text + str(failure.value)
