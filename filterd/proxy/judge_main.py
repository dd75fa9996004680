"""What a judging process is called on to do."""

import resource
from collections.abc import Collection
from functools import partial

from filterd.config import Config
from filterd.engine import Engine
from filterd.proxy.jobs import Job, JobResult
from filterd.proxy.judge import judge_job

_MAX_MEMORY_BYTES = 6 << 30
_engine: Engine


def prepare(config: Config, policies: Collection[str]) -> list[str]:
    """Loads the models, and tells which optional ones are missing."""
    global _engine
    if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    _engine = Engine(config, policies)
    return _engine.warnings


def run(job: Job) -> JobResult:
    return judge_job(job, partial(_engine.analyzer, job.policy))
