"""Takes up a changed configuration while running: all of it, or none."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filterd.config import Config, StreamSettings
from filterd.config.changes import changed_keys, redefined_policies
from filterd.config.edits import EditedConfig
from filterd.config.values import LISTEN_VARIABLE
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

    `listeners` are given each configuration that is accepted. They can neither wait nor refuse. Whoever
    changes `settings` takes a `turn`.
    """

    def __init__(
        self,
        settings: EditedConfig,
        sources: StreamSources,
        states: StreamStates,
        metrics: Metrics,
        tokens: Tokens,
    ) -> None:
        self.listeners: list[Callable[[Config], None]] = []
        self.settings = settings
        self.turn = asyncio.Lock()
        self._sources, self._states, self._metrics, self._tokens = sources, states, metrics, tokens
        self._environment = dict(os.environ)

    async def reload(self, path: Path | None, environment: dict[str, str] | None = None) -> str | None:
        """Reloads, and returns why that was refused, if it was.

        `environment` stands in for `${NAME}`'s values from now on.
        """
        async with self.turn:
            if environment:  # `--listen` has set its variable in this process alone
                self._environment = environment | {
                    k: v for k, v in os.environ.items() if k == LISTEN_VARIABLE
                }
            notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                new = await self.in_job_process(partial(checked_config, path, self._environment))
                refusal, news = None, f"reloaded, {await self.apply(new)}"
            except FilterdError as error:
                refusal = news = f"reload refused, and the old configuration stays: {error}"
            log.log(logging.ERROR if refusal else logging.INFO, "%s", news)
            self._metrics.count_reload(accepted=not refusal)
            notify(f"READY=1\nSTATUS={news}")
            return refusal

    async def in_job_process[T](
        self, check: Callable[[EditedConfig, dict[str, StreamSettings], set[str]], T]
    ) -> T:
        """Runs a check that is given the present settings, the API's streams and the policies in force."""
        in_force = {state.policy for state in self._states.streams.values()}
        job = partial(check, self.settings, self._sources.api_streams.streams, in_force)
        try:
            async with JobProcess(_NICENESS) as process:
                return await process.run(job, _CHECK_S)
        except TimeoutError:
            raise ConfigError(f"its models had not loaded after {_CHECK_S:g} s") from None

    async def apply(self, settings: EditedConfig, save: Callable[[], None] = lambda: None) -> str:
        """Puts checked settings in force once they are saved, and returns in words what has changed."""
        old, new, api_streams = self.settings.config, settings.config, self._sources.api_streams
        async with api_streams.changing:
            api_streams.refuse_conflicts(new)
            tokens = Tokens(new.http, new.state_dir, new.profiles)
            await asyncio.to_thread(save)
            # Nothing from here on can fail, and nothing waits.
            self.settings = settings
            self._tokens.adopt(tokens)
            streams = self._sources.reconfigure(new, redefined_policies(old, new))
            for listener in self.listeners:
                listener(new)
        return f"with changes to {', '.join(changed_keys(old, new)) or 'nothing'}: {streams}"
