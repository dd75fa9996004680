"""A process that judges segments and files for the proxy service, one at a time."""

import asyncio
import os
import resource
from functools import partial

from filterd.daemon import pipes
from filterd.engine import Engine
from filterd.errors import FilterdError
from filterd.proxy.judge import judge_job

_MAX_MEMORY_BYTES = 6 << 30


async def _serve_pipes() -> None:
    """Answers the configuration with True or with what is wrong, and then each job with its outcome."""
    # Whatever a library prints must not get in among the messages.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    pipe = await pipes.standard_input()

    def send(reply: object) -> None:
        replies.write(pipes.encode(reply))
        replies.flush()

    config = await pipes.read(pipe)
    try:
        engine = Engine(config, config.proxy.policies)
    except FilterdError as error:
        send(str(error))
        return
    send(True)
    while job := await pipes.read(pipe):
        send(judge_job(job, partial(engine.analyzer, job.policy)))


if __name__ == "__main__":
    if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold blocked pictures
    asyncio.run(_serve_pipes())
