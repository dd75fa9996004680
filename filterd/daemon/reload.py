"""Takes up a changed configuration while running: all of it, or none."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filterd.config import Config
from filterd.config.changes import changed_keys, redefined_policies
from filterd.core.errors import ConfigError, FilterdError
from filterd.daemon.config_check import checked_config
from filterd.daemon.systemd import notify
from filterd.processes.job_process import JobProcess
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.supervisor.sources import StreamSources
from filterd.web.tokens import Tokens

log = logging.getLogger(__name__)

_NICENESS = 5
_CHECK_S = 120.0


class Reloader:
    """Reloads the configuration of a running daemon.

    `listeners` are given each configuration that is accepted. They can neither wait nor refuse.
    """

    def __init__(
        self, sources: StreamSources, states: StreamStates, metrics: Metrics, tokens: Tokens
    ) -> None:
        self.listeners: list[Callable[[Config], None]] = []
        self._sources, self._states, self._metrics, self._tokens = sources, states, metrics, tokens
        self._environment = dict(os.environ)
        self._turn = asyncio.Lock()

    async def reload(self, path: Path | None, environment: dict[str, str] | None = None) -> str | None:
        """Reloads, and returns why that was refused, if it was.

        `environment` stands in for `${NAME}`'s values from now on.
        """
        async with self._turn:
            self._environment = environment or self._environment
            notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                refusal, news = None, await self._apply(await self._checked(path))
            except FilterdError as error:
                refusal = news = f"reload refused, and the old configuration stays: {error}"
            log.log(logging.ERROR if refusal else logging.INFO, "%s", news)
            self._metrics.count_reload(accepted=not refusal)
            notify(f"READY=1\nSTATUS={news}")
            return refusal

    async def _checked(self, path: Path | None) -> Config:
        in_force = {state.policy for state in self._states.streams.values()}
        job = partial(
            checked_config,
            path,
            self._environment,
            self._sources.config,
            self._sources.api_streams.streams,
            in_force,
        )
        try:
            async with JobProcess(_NICENESS) as process:
                return await process.run(job, _CHECK_S)
        except TimeoutError:
            raise ConfigError(f"its models had not loaded after {_CHECK_S:g} s") from None

    async def _apply(self, new: Config) -> str:
        old, api_streams = self._sources.config, self._sources.api_streams
        async with api_streams.changing:
            api_streams.refuse_conflicts(new)
            # Nothing after the making of the tokens can fail, and nothing waits.
            self._tokens.adopt(Tokens(new.http, new.state_dir))
            streams = self._sources.reconfigure(new, redefined_policies(old, new))
            for listener in self.listeners:
                listener(new)
        return f"reloaded, with changes to {', '.join(changed_keys(old, new)) or 'nothing'}: {streams}"
