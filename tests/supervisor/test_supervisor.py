"""Placement, with workers that fail on purpose."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from filterd.config import Config, StreamSettings
from filterd.core.events import Status
from filterd.processes import pipes
from filterd.supervisor import worker_manager as module
from filterd.supervisor.supervisor import Supervisor
from filterd.supervisor.worker_link import LocalPool, NoWorkerError
from filterd.worker.messages import Configure, StartStream, StopStream, StreamReport
from tests.support.daemon import NO_SIGLIP
from tests.support.states import MeteredStates


class ScriptedWorker:
    """Reports its streams as live. One with the URL `crash` then ends it, and `hang` falls silent."""

    def __init__(self):
        self.urls, self.alive, self._replies, self._fresh = {}, True, [], set()
        self.outlined, self.node_lost = {}, False

    def send(self, command):
        if isinstance(command, StartStream):
            self.urls[command.key] = command.settings.url.get_secret_value()
            self._fresh.add(command.key)
            self.outlined[command.key] = command.outlined
        elif isinstance(command, StopStream):
            del self.urls[command.key]

    async def receive(self):
        while self.alive and not self._replies:
            await asyncio.sleep(0.02)
            self.alive &= bool(self._fresh) or "crash" not in self.urls.values()
            self._replies = [key for key, url in self.urls.items() if url != "hang" or key in self._fresh]
            self._fresh.clear()
        if self.node_lost:
            raise NoWorkerError("its node was lost")
        return StreamReport(self._replies.pop(), Status("live"), 1.0) if self.alive else None

    def kill(self):
        self.alive = False

    async def stop(self):
        self.kill()
        return "on purpose"


@asynccontextmanager
async def supervising(urls, workers, elastic=False):
    started = []

    class Pool(LocalPool):
        async def start(self):
            while elastic and sum(worker.alive for worker in started) >= self.size:
                await asyncio.sleep(0.005)
            started.append(ScriptedWorker())
            return started[-1]

    async def placed(wanted):
        async with asyncio.timeout(60):
            while not wanted(sorted(sorted(worker.urls.values()) for worker in started if worker.alive)):
                await asyncio.sleep(0.005)

    async with asyncio.TaskGroup() as tasks:
        pool = Pool(workers)
        pool.elastic, pool.started = elastic, started
        supervisor = Supervisor(Config(**NO_SIGLIP), states := MeteredStates(), states.metrics, tasks, pool)
        for url in urls:
            supervisor.add(url, StreamSettings(url=url))
        yield supervisor, placed, pool
        supervisor.stop()


@pytest.mark.parametrize("culprit", ["crash", "hang"])
async def test_a_stream_that_keeps_failing_ends_up_alone(culprit, monkeypatch):
    monkeypatch.setattr(module, "SILENT_S", 0.8)
    monkeypatch.setattr(module, "HUNG_S", 0.8)
    async with supervising(["a", "b", culprit, "c"], workers=1) as (_, placed, _):
        await placed(lambda groups: [culprit] in groups and sum(map(len, groups)) == 4)


async def test_streams_that_were_isolated_come_back_after_a_calm_time(monkeypatch):
    urls = [f"rtsp://{name}" for name in "abcd"]
    async with supervising(urls, workers=1) as (_, placed, pool):
        for _ in range(2):
            await placed(lambda groups: groups == [urls] and not pool.started[-1]._fresh)
            await asyncio.sleep(0.1)
            pool.started[-1].kill()
        await placed(lambda groups: [*map(len, groups)] == [2, 2])
        await asyncio.sleep(1.2)
        await placed(lambda groups: [*map(len, groups)] == [2, 2])
        monkeypatch.setattr(module, "REJOIN_S", 0)
        await placed(lambda groups: groups == [urls])


async def test_streams_come_and_go_and_an_empty_worker_is_stopped():
    async with supervising("abc", workers=2) as (supervisor, placed, _):
        await placed(lambda groups: groups == [["a", "c"], ["b"]])
        supervisor.remove("a")
        supervisor.remove("b")
        await placed(lambda groups: groups == [["c"]])
        supervisor.add("a", StreamSettings(url="a"))
        await placed(lambda groups: groups == [["a"], ["c"]])


async def test_streams_follow_nodes_that_come_and_go_and_are_not_blamed_for_it(caplog):
    async with supervising([f"rtsp://{name}" for name in "abcd"], 1, elastic=True) as (_, placed, pool):
        for _ in range(2):
            await placed(lambda groups: [*map(len, groups)] == [4])
            pool.size = 2
            await placed(lambda groups: [*map(len, groups)] == [2, 2])
            pool.size, pool.started[-1].node_lost = 1, True
        await placed(lambda groups: [*map(len, groups)] == [4])
    assert "separate worker" not in caplog.text


async def test_no_more_streams_send_films_than_can_be_outlined(monkeypatch):
    monkeypatch.setattr(module, "MOST_OUTLINED", 2)
    async with supervising("abc", workers=1) as (supervisor, placed, pool):
        await placed(lambda groups: groups == [["a", "b", "c"]])
        supervisor.remove("a")
        supervisor.add("d", StreamSettings(url="d"))
        assert list(pool.started[0].outlined.values()) == [True, True, False, True]


def test_a_worker_is_told_no_secret_but_those_of_its_own_streams():
    streams = {"tv": {"url": "rtsp://me:s3cret@camera", "policy": "strict"}}
    config = Config(streams=streams, http={"admin_token": "s3cret"}, sensitivity="high")
    command = Configure.of(config)
    assert command.config.sensitivity == "high"
    assert b"s3cret" in pipes.encode(config)
    assert b"s3cret" not in pipes.encode(command)
