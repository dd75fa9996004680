import os
import resource
import time
from functools import partial
from pathlib import Path

import pytest

from filterd.processes.job_process import JobProcess, JobProcessError
from filterd.processes.limits import IDLE_NICENESS, MAX_MEMORY_BYTES
from filterd.processes.pool import in_parallel

QUESTIONS = [
    partial(resource.getrlimit, resource.RLIMIT_DATA),
    partial(resource.getrlimit, resource.RLIMIT_CORE),
    Path("/proc/self/coredump_filter").read_text,
]


async def test_jobs_run_at_idle_priority_and_a_crash_costs_one_job():
    async with JobProcess(IDLE_NICENESS) as process:
        with pytest.raises(JobProcessError):
            await process.run(partial(os._exit, 1))
        assert await process.run(partial(os.nice, 0)) == 19


async def test_a_job_that_takes_too_long_is_ended():
    async with JobProcess() as process:
        pid = await process.run(os.getpid)
        with pytest.raises(TimeoutError):
            await process.run(partial(time.sleep, 60), timeout_s=0.2)
        assert not Path(f"/proc/{pid}").exists()


async def test_spawned_and_forked_children_have_the_same_limits():
    forked = [answer for _, answer in in_parallel(lambda ask: [ask()], QUESTIONS, 1, None)]
    async with JobProcess() as process:
        spawned = [await process.run(ask) for ask in QUESTIONS]
    assert forked == spawned == [(MAX_MEMORY_BYTES,) * 2, (0, 0), "00000000\n"]


async def test_a_process_that_cannot_be_started_is_an_error_of_ours(monkeypatch):
    monkeypatch.setattr("sys.executable", "/missing/python")
    with pytest.raises(JobProcessError, match="No such file"):
        await JobProcess().run(os.getpid)
