"""The inference process, with the real model."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data

from filterd.core.errors import ModelError
from filterd.core.picture import resize
from filterd.inference import hub, siglip
from filterd.inference.process import client, host
from filterd.inference.process.protocol import Wanted, address_for
from filterd.inference.process.towers import MAX_WAITING, VisionTower
from filterd.inference.requests import Priority
from tests.support.servers import wait_for

CAT = resize(data.chelsea(), 96, 64)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    hub.siglip_graph(None)
    monkeypatch.setattr(client, "_ANSWER_WITHIN_S", 30)


def servers():
    children = (
        pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()
    )
    return [int(pid) for pid in children if b"inference.process" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def vector(folder, picture=CAT, priority=Priority.FLAG):
    with suppress(ModelError):
        return client.InferenceClient(address_for(folder), priority).encode(picture).tolist()


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


@asynccontextmanager
async def hosts(folder, count=1, models_dir=None):
    async with asyncio.TaskGroup() as tasks:
        started = [host.InferenceHost(address_for(folder), tasks) for _ in range(count)]
        try:
            for each in started:
                each.configure(Wanted(True, None, models_dir))
            yield started
        finally:
            for each in started:
                each.stop()


async def test_several_hosts_run_one_process_and_one_takes_over_from_another(tmp_path):
    async with hosts(tmp_path, 3) as (first, *_):
        answer = await until(lambda: vector(tmp_path))
        assert answer == pytest.approx(siglip.SigLip(hub.siglip_graph(None)).encode(CAT))
        [before] = servers()
        first.stop()
        await until(lambda: servers() not in ([], [before]) and vector(tmp_path))
        assert len(servers()) == 1
    assert servers() == []


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_it_is_replaced_when_it_dies_or_hangs(fault, tmp_path, monkeypatch):
    async with hosts(tmp_path):
        await until(lambda: vector(tmp_path))
        [before] = servers()
        if fault == signal.SIGSTOP:
            monkeypatch.setattr(host, "_SILENT_S", 5)
            await asyncio.sleep(1.5)
        os.kill(before, fault)
        await until(lambda: before not in servers() and vector(tmp_path))


async def test_its_queue_is_bounded_and_a_wrong_picture_costs_only_its_answer(tmp_path):
    async with hosts(tmp_path):
        await until(lambda: vector(tmp_path))
        assert await asyncio.to_thread(vector, tmp_path, np.zeros((4, 600, 3), np.uint8)) is None
        with ThreadPoolExecutor(40) as pool:
            asked = [pool.submit(vector, tmp_path, resize(CAT, 224, 224)) for _ in range(40)]
            answers = await asyncio.gather(*map(asyncio.wrap_future, asked))
        assert MAX_WAITING <= sum(map(bool, answers)) < 30


async def test_a_flag_goes_before_the_reports_that_wait(monkeypatch):
    order = []
    monkeypatch.setattr("os.process_cpu_count", lambda: 2)
    monkeypatch.setattr(siglip, "SigLip", lambda _: SimpleNamespace(encode=order.append))
    running = asyncio.create_task((tower := VisionTower(None)).run())
    await until(lambda: not tower.problem)
    priorities = [Priority.REPORT] * 3 + [Priority.RULE, Priority.FLAG]
    await asyncio.gather(*(tower.encode(each, each, bool) for each in priorities))
    running.cancel()
    assert order == sorted(priorities)


async def test_it_says_why_it_has_no_model_and_takes_one_that_comes_later(tmp_path):
    async with hosts(tmp_path, models_dir=tmp_path) as (running,):
        await until(lambda: "is missing" in running.problem)
        assert await asyncio.to_thread(vector, tmp_path) is None
        (weights := hub.SIGLIP.path_in(tmp_path)).parent.mkdir(parents=True)
        weights.symlink_to(hub.SIGLIP.path_in(None))
        await until(lambda: not running.problem and vector(tmp_path))
