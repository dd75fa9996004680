"""Judges the logos that are fetched for playlists, in a process that lives only while they are asked for."""

import asyncio
import re
from contextlib import suppress

from filterd.config import Config
from filterd.core.errors import FilterdError
from filterd.ingest.signatures import is_text, kind_of
from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.judge_process import JudgeProcess
from filterd.proxy.pictures import media_type_of, plain_picture
from filterd.proxy.verdict_cache import VerdictCache

_TIMEOUT_S = 30.0
_IDLE_S = 60.0
_INNER_PICTURE = re.compile(rb"(?i)[<:](?:fe)?image\b|foreignObject|data:")


class LogoJudge:
    """Judges playlists' logos in a process that is started on demand, and stopped when it is idle."""

    def __init__(self, config: Config, tasks: asyncio.TaskGroup) -> None:
        self._tasks, self._process, self._turn = tasks, JudgeProcess(), asyncio.Lock()
        self._was_asked = False
        self._keeper: asyncio.Task[None] | None = None
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        self._config, self._verdicts = config, VerdictCache(self._judge)

    def stop(self) -> None:
        if self._keeper:
            self._keeper.cancel()

    async def check_logo(self, policy: str, logo: bytes, media_type: str) -> tuple[bytes, str]:
        """Returns the logo or a plain picture in its place, with its media type.

        An SVG drawing with no picture inside it passes.
        """
        if is_text(logo) and not kind_of(logo) and b"<svg" in logo and not _INNER_PICTURE.search(logo):
            return logo, media_type
        lenient = self._config.policies[policy].unjudged == "allow"
        result = await self._verdicts.of(Job(policy, logo, JobKind.PICTURE))
        if not result.reason and (lenient or not result.problem):
            return logo, media_type
        return (plain := result.slate or plain_picture()), media_type_of(plain)

    async def _judge(self, job: Job) -> JobResult:
        self._was_asked = True
        if self._keeper is None or self._keeper.done():
            self._keeper = self._tasks.create_task(self._keep())
        async with self._turn:
            with suppress(TimeoutError, FilterdError):
                await self._process.prepare(
                    self._config, {each.policy for each in self._config.playlists.values()}
                )
                return await self._process.judge(job, _TIMEOUT_S)
        return JobResult(problem="it could not be judged", lasting=False)

    async def _keep(self) -> None:
        try:
            while self._was_asked or self._turn.locked():
                self._was_asked = False
                await asyncio.sleep(_IDLE_S)
        finally:
            await self._process.stop()
