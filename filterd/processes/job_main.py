"""What a helper's process runs. It imports only what its jobs need, and so stays small."""

import asyncio
import os

from filterd.core.errors import FilterdError
from filterd.processes import pipes
from filterd.processes.core_dumps import forbid_core_dumps


async def _serve() -> None:
    send = pipes.sender(pipes.take_standard_output())
    pipe = await pipes.reader()
    while order := await pipes.read(pipe):
        niceness, job = order
        os.nice(max(niceness - os.nice(0), 0))
        try:
            result = job()
        except FilterdError as error:
            result = error
        send(result)


if __name__ == "__main__":
    forbid_core_dumps()
    asyncio.run(_serve())
