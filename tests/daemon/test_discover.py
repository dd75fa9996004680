"""The decisions of `MediaMtxDiscovery`, with a scripted MediaMTX and workers."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from prometheus_client import generate_latest
from pydantic import ValidationError

from filterd.config import Config
from filterd.config.values import is_stream_name
from filterd.core.errors import SourceError
from filterd.core.events import LATCHED, Status, Verdict
from filterd.state.usage import StreamUsage
from filterd.supervisor import discover
from filterd.supervisor.mediamtx import PathPublisher
from filterd.supervisor.supervisor import Supervisor
from filterd.supervisor.worker_link import LocalPool
from filterd.worker.messages import SourceClosed, StartStream, StreamReport
from tests.support.daemon import NO_SIGLIP
from tests.support.states import MeteredStates


class Site(LocalPool):
    """MediaMTX's paths, and a worker that says what it is told to."""

    def __init__(self):
        super().__init__(1)
        self.paths, self.kicked, self.keys, self.replies = [], [], {}, asyncio.Queue()
        self.states = MeteredStates()
        self.receive = self.replies.get

    async def publishers(self, _settings):
        if self.paths is None:
            raise SourceError("down")
        return {path: PathPublisher(type="rtmpConn", id=path) for path in self.paths}

    async def kick(self, _settings, publisher):
        self.kicked.append(publisher.id)
        self.paths.remove(publisher.id)

    async def start(self):
        return self

    def send(self, command):
        if isinstance(command, StartStream):
            self.keys[command.settings.publish.location.rpartition("live/")[2]] = command.key

    def kill(self):
        pass

    async def stop(self):
        return ""

    async def report(self, name, *events, shed=0):
        await until(lambda: name in self.keys)
        self.replies.put_nowait(
            StreamReport(self.keys[name], Status("live"), 1.0, events, StreamUsage(shed=shed))
        )
        await until(self.replies.empty)

    async def comes_to(self, streams, waiting=0):
        gauge = self.states.metrics.registry.get_sample_value
        await until(
            lambda: set(self.states.streams) == set(streams) and gauge("filterd_waiting_streams") == waiting
        )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


@asynccontextmanager
async def following(folder, monkeypatch, **settings):
    site, config = Site(), Config(discover=settings, workers=1, state_dir=folder, **NO_SIGLIP)
    for name, value in {
        "publishers": site.publishers,
        "kick": site.kick,
        "POLL_S": 0.002,
        "GRACE_S": 0.05,
    }.items():
        monkeypatch.setattr(discover, name, value)
    monkeypatch.setattr("filterd.supervisor.gates.keep_publishing", lambda *_: asyncio.Event().wait())
    async with asyncio.TaskGroup() as tasks:
        supervisor = site.supervisor = Supervisor(config, site.states, site.states.metrics, tasks, site)
        discovery = tasks.create_task(
            discover.MediaMtxDiscovery(config, supervisor, site.states, site.states.metrics).run()
        )
        yield site
        discovery.cancel()
        supervisor.stop()


async def test_newcomers_wait_their_turn_when_it_is_full_or_overloaded(tmp_path, monkeypatch):
    async with following(tmp_path, monkeypatch, max_streams=2) as site:
        site.paths = ["c", "d", "z"]
        await site.comes_to("cd", waiting=1)
        site.paths = ["a", "d", "z"]
        await site.comes_to("dz", waiting=1)
        await site.report("z", shed=2)
        site.paths = ["a", "z"]
        await site.comes_to("z", waiting=1)
        await site.report("z")
        await site.comes_to("az")
        site.paths = None
        await site.comes_to("z")


async def test_ended_streams_leave_no_metric_task_or_record(tmp_path, monkeypatch):
    async with following(tmp_path, monkeypatch, max_streams=100) as site:
        await asyncio.sleep(0)
        before = asyncio.all_tasks()
        site.paths = [f"s{n}" for n in range(100)]
        await site.comes_to(site.paths)
        site.paths = []
        await site.comes_to([])
        await until(lambda: asyncio.all_tasks() <= before)
        assert b"stream=" not in generate_latest(site.states.metrics.registry)
        assert not site.supervisor.gates.overrides._saved.streams


async def test_a_latch_outlasts_the_publishers_absence(tmp_path, monkeypatch):
    async with following(tmp_path, monkeypatch, latch_after=1, kick=True) as site:
        site.paths = ["a", "b"]
        await site.report("a", Verdict("block", "explicit", "default", 0, 1, 0.8))
        await site.comes_to("b")
        site.paths.append("a")
        await until(lambda: site.kicked == ["a", "a"])
        assert site.states.streams["a"].announced.reason == LATCHED


async def test_weak_blocks_latch_but_kick_nobody_until_a_sure_one_comes(tmp_path, monkeypatch):
    async with following(tmp_path, monkeypatch, latch_after=1, kick=True) as site:
        site.paths = ["a"]
        await site.report("a", Verdict("block", "explicit", "default", 0, 1, 0.6))
        await asyncio.sleep(0.1)
        assert (site.states.streams["a"].announced.reason, site.kicked) == (LATCHED, [])
        await site.report("a", Verdict("block", "explicit", "default", 0, 1, 0.8))
        await until(lambda: site.kicked)


async def test_a_banned_publisher_is_kicked_and_gets_no_stream_on_returning(tmp_path, monkeypatch):
    async with following(tmp_path, monkeypatch) as site:
        site.paths = ["a", "b"]
        await site.comes_to("ab")
        site.supervisor.gates.overrides.ban("a", True)
        await site.comes_to("b")
        site.paths.append("a")
        await until(lambda: site.kicked == ["a", "a"])
        assert "a" not in site.states.streams


@pytest.mark.parametrize("closed_first", [False, True])
async def test_resting_takes_as_long_as_the_source_is_open(tmp_path, monkeypatch, closed_first):
    monkeypatch.setattr("filterd.supervisor.supervisor._CLOSING_S", 600)
    async with following(tmp_path, monkeypatch) as site:
        site.paths = ["a"]
        await site.report("a")
        if closed_first:
            site.replies.put_nowait(SourceClosed(site.keys["a"]))
            await until(site.replies.empty)
        resting = asyncio.create_task(site.supervisor.pause("a"))
        if not closed_first:
            assert not (await asyncio.wait([resting], timeout=0.05))[0]
            site.replies.put_nowait(SourceClosed(site.keys["a"]))
        await until(resting.done)
        assert site.states.streams["a"].status.status == "idle"


def test_any_path_gets_a_name_of_its_own():
    paths = ["ana", "a/b", "a-b", "a~b", "available", ".", "x" * 200, "x" * 201]
    names = [discover.stream_name(path) for path in paths]
    assert (names[0], len(set(names))) == ("ana", len(paths))
    assert all(map(is_stream_name, names))


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"raw": "live/raw"}, "within the other"),
        ({"kick": True}, "needs `latch_after`"),
        ({"login_url": "http://site/auth"}, "needs a `username`"),
        ({"api": "127.0.0.1:9997"}, "must start with http://"),
        ({"publish": {"url": "rtsp://host/one"}}, "single stream"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, problem):
    with pytest.raises(ValidationError, match=problem):
        Config(discover=settings)
