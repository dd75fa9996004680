"""What a reload does to streams of every origin, with a scripted MediaMTX and worker."""

import asyncio
import random
import threading
from contextlib import asynccontextmanager

import pytest

from filterd.config import Config
from filterd.config.added import NetworkStream, save_added
from filterd.config.changes import redefined_policies
from filterd.core.errors import ConfigError
from filterd.iptv.tuner import BusyError
from filterd.supervisor import discover
from filterd.supervisor.mediamtx import PathPublisher
from filterd.supervisor.sources import StreamSources
from filterd.supervisor.supervisor import Supervisor
from filterd.supervisor.worker_link import LocalPool
from filterd.worker.messages import Configure, StartStream, StopStream
from tests.support.daemon import NO_SIGLIP
from tests.support.states import MeteredStates


class Rig(LocalPool):
    """`runs` has each running stream's settings, and the policy that its worker was told of at its start."""

    def __init__(self, folder):
        super().__init__(1)
        self.folder, self.states, self.runs = folder, MeteredStates(), {}
        self.receive = asyncio.Queue().get

    async def start(self):
        self.runs.clear()
        return self

    def send(self, command):
        match command:
            case Configure():
                self.told = command.config
            case StartStream():
                self.runs[command.key] = command.settings, self.told.policies[command.settings.policy]
            case StopStream():
                del self.runs[command.key]

    def kill(self):
        pass

    async def stop(self):
        return ""

    def config(self, **settings):
        return Config(workers=1, state_dir=self.folder, **NO_SIGLIP | settings)

    def key(self, url_end):
        return next((key for key, (run, _) in self.runs.items() if run.location.endswith(url_end)), None)

    async def settle(self, runs):
        async with asyncio.timeout(60):
            await asyncio.sleep(0)
            while len(self.runs) != runs:
                await asyncio.sleep(0.002)

    def reload(self, **settings):
        new = self.config(**settings)
        self.sources.api_streams.refuse_conflicts(new)
        return self.sources.reconfigure(new, redefined_policies(self.sources.config, new))


@asynccontextmanager
async def running(folder, **settings):
    rig = Rig(folder)
    async with asyncio.TaskGroup() as tasks:
        supervisor = Supervisor(config := rig.config(**settings), rig.states, rig.states.metrics, tasks, rig)
        rig.sources, rig.overrides = (
            StreamSources(config, supervisor, rig.states, rig.states.metrics, tasks),
            supervisor.gates.overrides,
        )
        rig.sources.start_discovery()
        yield rig
        rig.sources.stop()
        supervisor.stop()


def camera(name, **settings):
    return {"url": f"rtsp://127.0.0.1:1/{name}", **settings}


async def test_after_any_series_of_reloads_the_right_streams_run_and_no_other_was_touched(tmp_path):
    dice, previous = random.Random(1), {}
    async with running(tmp_path, streams={"anchor": camera("anchor")}) as rig:
        await rig.settle(1)
        for _ in range(100):
            policies = {name: {"unjudged": dice.choice(["block", "allow"])} for name in "pq"}
            streams = {"anchor": camera("anchor")} | {
                name: camera(name, policy=dice.choice("pq"), priority=dice.choice([0, 0, 1]))
                for name in dice.sample("abcde", dice.randint(0, 5))
            }
            rig.reload(streams=streams, policies=policies)
            config, present = rig.sources.config, {}
            assert set(rig.states.streams) == set(streams)
            assert len(rig.runs) == len(streams)
            for name, stream in config.streams.items():
                present[name] = key, run = rig.key(name), (stream, config.policies[stream.policy])
                assert rig.runs[key] == run
                assert rig.states.streams[name].announced.verdict == run[1].unjudged
                if name in previous:
                    assert (key == previous[name][0]) == (run == previous[name][1])
            previous = present


async def test_an_override_outlasts_a_change_and_a_removal(tmp_path):
    async with running(tmp_path, streams={"tv": camera("tv")}) as rig:
        rig.overrides.set("tv", "block")
        rig.reload(streams={"tv": camera("tv", policy="strict")})
        assert rig.states.streams["tv"].announced.reason == "override"
        rig.reload()
        rig.reload(streams={"tv": camera("tv")})
        assert rig.states.streams["tv"].announced.reason == "override"


async def test_streams_added_by_api_follow_their_policy_and_keep_their_name(tmp_path):
    save_added(tmp_path, {"guest": NetworkStream(**camera("guest", policy="own"))})
    async with running(tmp_path) as rig:
        assert rig.reload(policies={"own": {}}).startswith("1 stream(s) added")
        await rig.settle(1)
        assert rig.reload(policies={"own": {}, "other": {}}).endswith("0 changed, 1 untouched")
        rig.reload(policies={"own": {"block": ["revealing"]}})
        assert rig.runs[rig.key("guest")][1].block == ("revealing",)
        with pytest.raises(ConfigError, match=r"guest, added by API.*no policy 'own'"):
            rig.reload()
        with pytest.raises(ConfigError, match=r"guest, added by API.*this name"):
            rig.reload(policies={"own": {}}, streams={"guest": camera("other")})


async def test_a_watched_channel_plays_on_until_its_playlist_changes(tmp_path):
    (file := tmp_path / "tv.m3u").write_text("#EXTM3U\n#EXTINF:-1,One\nhttp://127.0.0.1:1/one.ts\n")
    playlists = {"tv": {"url": str(file)}}
    async with running(tmp_path, playlists=playlists) as rig:
        tuner = rig.sources.tuners["tv"]
        await tuner.provider.tried.wait()
        [channel] = tuner.provider.lineup.channels
        async with tuner.viewing(channel, 0):
            await rig.settle(1)
            assert rig.reload(playlists=playlists).endswith("0 changed, 1 untouched")
            rig.reload(playlists=playlists, policies={"default": {"block": ["revealing"]}})
            assert rig.runs[rig.key("one.ts")][1].block == ("revealing",)
            rig.reload(playlists={"tv": {"url": str(file), "policy": "strict"}})
            assert rig.runs[rig.key("one.ts")][0].policy == "strict"
            assert tuner.register(channel)
            assert tuner.streams[channel].policy == "strict"
            rig.reload(playlists={"tv": {"url": str(file), "policy": "strict", "max_active": 2}})
            assert (rig.runs, rig.states.streams) == ({}, {})
        with pytest.raises(BusyError):
            await tuner.viewing(channel, 0).__aenter__()
        await rig.sources.tuners["tv"].provider.tried.wait()
        assert rig.states.find(channel)
        assert rig.states.streams[channel].policy == "strict"
        rig.reload()
        assert not rig.states.find(channel)


async def test_discovered_streams_follow_their_section_and_yield_to_the_file(tmp_path, monkeypatch):
    async def publishers(_settings):
        return {path: PathPublisher(type="rtmpConn", id=path) for path in "ab"}

    monkeypatch.setattr(discover, "publishers", publishers)
    monkeypatch.setattr("filterd.supervisor.gates.keep_publishing", lambda *_: asyncio.Event().wait())
    async with running(tmp_path) as rig:
        rig.reload(discover={})
        await rig.settle(2)
        assert rig.reload(discover={"max_streams": 9}).endswith("0 changed, 2 untouched")
        rig.reload(discover={"policy": "strict"}, streams={"a": camera("mine")})
        await rig.settle(2)
        assert {run.location[-5:]: run.policy for run, _ in rig.runs.values()} == {
            "/mine": "default",
            "raw/b": "strict",
        }
        rig.reload()
        assert rig.states.streams == {}


async def test_a_name_that_the_api_is_saving_is_not_given_to_a_publisher(tmp_path, monkeypatch):
    present, saved = {}, threading.Event()

    async def publishers(_settings):
        return present

    monkeypatch.setattr(discover, "publishers", publishers)
    monkeypatch.setattr(discover, "POLL_S", 0.002)
    monkeypatch.setattr("filterd.supervisor.gates.keep_publishing", lambda *_: asyncio.Event().wait())
    monkeypatch.setattr("filterd.supervisor.api_streams.save_added", lambda *_: saved.wait(60))
    async with running(tmp_path, discover={}) as rig:
        adding = asyncio.create_task(rig.sources.api_streams.add("a", NetworkStream(**camera("mine"))))
        await asyncio.sleep(0)
        present |= {path: PathPublisher(type="rtmpConn", id=path) for path in "ab"}
        while "b" not in rig.states.streams:
            await asyncio.sleep(0.002)
        taken = "a" in rig.states.streams
        saved.set()
        await adding
        await rig.settle(2)
        assert not taken
        assert {run.location[-5:] for run, _ in rig.runs.values()} == {"/mine", "raw/b"}
