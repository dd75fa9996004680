import os
import time
from functools import partial

import pytest

from filterd.config import Config
from filterd.daemon.proxy import Judges
from filterd.outputs.metrics import Metrics
from filterd.proxy.jobs import Job
from filterd.proxy.report import Report


class Mishap:
    """Stands in for media that does this to the process that receives it."""

    def __init__(self, action):
        self.action = action

    def __reduce__(self):
        return self.action.func, self.action.args


@pytest.mark.parametrize("action", [partial(time.sleep, 600), partial(os._exit, 1)], ids=["hangs", "crashes"])
async def test_a_failed_decoder_leaves_video_unjudged_and_is_replaced(action):
    metrics = Metrics()
    config = Config.model_validate({"proxy": {"timeout_s": 2}, "workers": 1})
    judges = Judges(config, metrics, Report(metrics.registry, print))
    await judges.start()
    try:
        outcome = await judges.judge(Job("default", Mishap(action)))
        assert (outcome.problem, outcome.lasting) == ("its decoder crashed, or took over 2 s", False)
        assert "damaged" in (await judges.judge(Job("default", b"no video"))).problem
        assert metrics.registry.get_sample_value("filterd_worker_restarts_total") == 1
    finally:
        await judges.stop()
