import os
from functools import partial

import pytest

from filterd.processes.job_process import IDLE, JobProcessError, job_process


async def test_jobs_run_at_idle_priority_and_a_crash_is_an_error():
    async with job_process(IDLE) as call:
        assert await call(partial(os.nice, 0)) == 19
        with pytest.raises(JobProcessError):
            await call(partial(os._exit, 1))
