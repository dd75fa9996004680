"""Runs the service for web proxies: its ICAP port, and the processes that decode for it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress

from filterd.config import Config
from filterd.config.changes import redefined_policies
from filterd.core.errors import ConfigError, FilterdError
from filterd.core.network import cause_of_failure
from filterd.proxy.icap import MAX_HEAD_BYTES, IcapServer
from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.judge_process import JudgeProcess
from filterd.proxy.large_files import LargeFiles
from filterd.proxy.reporter import ProxyReporter
from filterd.proxy.service import SegmentService
from filterd.proxy.sessions import ClientSessions
from filterd.state.metrics import Metrics
from filterd.web.tokens import kept_token


class JudgePool:
    """The processes that judge for the proxy. Files take long, so they leave one to players' segments."""

    def __init__(self, config: Config, metrics: Metrics, report: ProxyReporter) -> None:
        self.config, self._metrics, self._report = config, metrics, report
        self._all = [JudgeProcess() for _ in range(config.workers)]
        self._idle: asyncio.Queue[JudgeProcess] = asyncio.Queue()
        self._for_files = asyncio.Semaphore(max(1, config.workers - 1))

    @property
    def _policies(self) -> Collection[str]:
        return self.config.proxy_policies

    async def start(self) -> None:
        await self._all[0].prepare(self.config, self._policies)  # alone, since it may fetch the models
        await asyncio.gather(*(judge.prepare(self.config, self._policies) for judge in self._all))
        for judge in self._all:
            self._idle.put_nowait(judge)

    async def stop(self) -> None:
        await asyncio.gather(*(judge.stop() for judge in self._all))

    async def judge(self, job: Job) -> JobResult:
        assert self.config.proxy
        timeout_s = self.config.proxy.timeout_s
        async with AsyncExitStack() as turn:
            try:
                async with asyncio.timeout(timeout_s):
                    await turn.enter_async_context(
                        nullcontext() if job.kind is not JobKind.FILE else self._for_files
                    )
                    judge = await self._idle.get()
                turn.callback(self._idle.put_nowait, judge)
                await judge.prepare(self.config, self._policies)
            except TimeoutError, FilterdError:
                return JobResult(problem="no process was free to judge it", lasting=False)
            self._report.analyses.inc()
            with suppress(TimeoutError, FilterdError):
                return await judge.judge(job, timeout_s)
        self._metrics.worker_restarts.inc()
        return JobResult(problem=f"its decoder crashed, or took over {timeout_s:g} s", lasting=False)


@asynccontextmanager
async def serving_proxy(
    config: Config,
    metrics: Metrics,
    report: ProxyReporter,
    refusal_of: Callable[[str], str | None],
    is_allowed: Callable[[str], bool],
) -> AsyncIterator[Callable[[Config], None]]:
    """Serves the proxy, and yields the function that takes a reloaded configuration."""
    assert config.proxy
    given, listen = config.proxy.token, config.proxy.listen
    token = given.get_secret_value().encode() if given else kept_token(config.state_dir / "tokens" / "proxy")
    judges = JudgePool(config, metrics, report)
    sessions, large_files = ClientSessions(), LargeFiles()
    service = SegmentService(config, judges.judge, report, sessions, large_files, refusal_of, is_allowed)
    icap = IcapServer(token, lambda response, body: service.answer(response, body))

    def reconfigure(new: Config) -> None:
        """Makes a new service, so that no verdict is remembered. Players' playlists stay known."""
        nonlocal service
        assert new.proxy
        old = judges.config
        if (new.proxy, new.profiles) != (old.proxy, old.profiles) or new.proxy_policies & redefined_policies(
            old, new
        ):
            judges.config = new
            large_files.spans.clear()
            service = SegmentService(new, judges.judge, report, sessions, large_files, refusal_of, is_allowed)

    async with AsyncExitStack() as stack:
        stack.push_async_callback(judges.stop)
        await judges.start()
        try:
            server = await asyncio.start_server(icap.accept, *listen, limit=MAX_HEAD_BYTES, backlog=1024)
        except OSError as error:
            raise ConfigError(f"proxy.listen: cannot listen on {listen}: {cause_of_failure(error)}") from None
        stack.callback(icap.hang_up)
        stack.callback(server.close)
        yield reconfigure
