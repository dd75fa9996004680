"""A child process that judges media from strangers: the proxy's, and playlists' logos."""

import logging
from collections.abc import Collection
from functools import partial

from filterd.config import Config
from filterd.engine import Engine
from filterd.engine.models import Models
from filterd.inference.process.client import InferenceClient
from filterd.inference.process.protocol import address_for
from filterd.inference.requests import Requests
from filterd.processes.job_process import JobProcess
from filterd.proxy.jobs import Job, JobResult
from filterd.proxy.judge import judge_job

log = logging.getLogger(__name__)

_engine: Engine  # in the child


class JudgeProcess(JobProcess):
    """A job process with the models loaded."""

    _config: Config | None = None

    async def prepare(self, config: Config, policies: Collection[str]) -> None:
        """Starts the process, unless it is running with these settings already."""
        if not self.running or config is not self._config:
            await self.stop()
            self._config = config
            for warning in await self.run(partial(_load_models, config, policies)):
                log.warning("%s", warning)

    async def judge(self, job: Job, timeout_s: float) -> JobResult:
        """Does a job in the prepared process, which is gone if this raises."""
        return await self.run(partial(_judge, job), timeout_s)


def _load_models(config: Config, policies: Collection[str]) -> list[str]:
    global _engine
    requests = Requests(partial(InferenceClient, address_for(config.state_dir)))
    _engine = Engine(config, Models(config.detector, config.models, requests))
    return _engine.check(policies)


def _judge(job: Job) -> JobResult:
    return judge_job(job, partial(_engine.analyzer, job.policy, scenes_per_s=0, mutes=False))
