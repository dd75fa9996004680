import os
import signal

from filterd.config import Config
from filterd.daemon.proxy import Judges
from filterd.outputs.metrics import Metrics
from filterd.proxy.jobs import Job
from filterd.proxy.report import Report


async def test_a_decoder_that_hangs_is_killed_and_replaced():
    metrics = Metrics()
    config = Config.model_validate({"proxy": {"timeout_s": 2}, "workers": 1})
    judges = Judges(config, metrics, Report(metrics.registry, print))
    await judges.start()
    try:
        process = judges._all[0]._process
        os.kill(process.pid, signal.SIGSTOP)
        outcome = await judges.judge(Job("default", bytes(1_000_000)))
        assert (outcome.problem, outcome.lasting) == ("its decoder crashed, or took over 2 s", False)
        assert process.returncode == -signal.SIGKILL
        assert "damaged" in (await judges.judge(Job("default", b"no video"))).problem
        assert metrics.registry.get_sample_value("filterd_worker_restarts_total") == 1
    finally:
        await judges.stop()
