"""Placement, with workers that fail on purpose."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from filterd.config import Config, StreamSettings
from filterd.daemon import crew as module
from filterd.daemon.messages import Report, Start, Stop
from filterd.daemon.process import LocalPool
from filterd.daemon.supervisor import Supervisor
from filterd.events import Status
from filterd.outputs.board import Board


class ScriptedWorker:
    """Reports its streams as live. One with the URL `crash` then ends it, and `hang` falls silent."""

    def __init__(self):
        self.urls, self.alive, self._replies, self._fresh = {}, True, [], set()

    def send(self, command):
        if isinstance(command, Start):
            self.urls[command.key] = command.settings.url.get_secret_value()
            self._fresh.add(command.key)
        elif isinstance(command, Stop):
            del self.urls[command.key]

    async def receive(self):
        while self.alive and not self._replies:
            await asyncio.sleep(0.02)
            self.alive &= bool(self._fresh) or "crash" not in self.urls.values()
            self._replies = [key for key, url in self.urls.items() if url != "hang" or key in self._fresh]
            self._fresh.clear()
        return Report(self._replies.pop(), Status("live"), 1.0) if self.alive else None

    def kill(self):
        self.alive = False

    async def wait(self):
        return "on purpose"


@asynccontextmanager
async def supervising(urls, workers):
    started = []

    class Pool(LocalPool):
        async def start(self):
            started.append(ScriptedWorker())
            return started[-1]

    async def placed(wanted):
        async with asyncio.timeout(60):
            while not wanted(sorted(sorted(worker.urls.values()) for worker in started if worker.alive)):
                await asyncio.sleep(0.005)

    async with asyncio.TaskGroup() as tasks:
        supervisor = Supervisor(Config(), Board(), tasks, Pool(workers))
        for url in urls:
            supervisor.add(url, StreamSettings(url=url))
        yield supervisor, placed
        supervisor.stop()


@pytest.mark.parametrize("culprit", ["crash", "hang"])
async def test_a_stream_that_keeps_failing_ends_up_alone(culprit, monkeypatch):
    monkeypatch.setattr(module, "SILENT_S", 0.8)
    monkeypatch.setattr(module, "HUNG_S", 0.8)
    async with supervising(["a", "b", culprit, "c"], workers=1) as (_, placed):
        await placed(lambda groups: [culprit] in groups and sum(map(len, groups)) == 4)


async def test_streams_come_and_go_and_an_empty_worker_is_stopped():
    async with supervising("abc", workers=2) as (supervisor, placed):
        await placed(lambda groups: groups == [["a", "c"], ["b"]])
        supervisor.remove("a")
        supervisor.remove("b")
        await placed(lambda groups: groups == [["c"]])
        supervisor.add("a", StreamSettings(url="a"))
        await placed(lambda groups: groups == [["a"], ["c"]])
