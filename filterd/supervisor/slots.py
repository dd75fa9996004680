"""What the supervisor knows of each worker and of the streams on it."""

import asyncio
import math
from dataclasses import dataclass, field

from filterd.config import StreamSettings
from filterd.state.usage import SHED_STREAM
from filterd.supervisor.worker_link import WorkerLink
from filterd.worker.inbox import Playhead
from filterd.worker.messages import StopStream, WorkerCommand

_REPEAT_S = 600.0  # two failures this close together are taken to have one cause


@dataclass(eq=False)
class StreamRun:
    """One run of a stream on a worker. A stream that restarts or moves gets a new one, with a new `key`."""

    key: int
    name: str
    settings: StreamSettings
    playhead: Playhead = field(default_factory=Playhead)
    heard_s: float = math.inf
    reported: bool = False
    ended: bool = False
    shed: int = 0
    source_closed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def movable(self) -> bool:
        """Whether it can change workers. A file would start again, and a WHIP publisher would be cut off."""
        return self.reported and self.settings.scheme not in ("", "whip")


@dataclass(eq=False)
class WorkerSlot:
    """A place for one worker, which outlives the worker. One that is `isolated` takes no new streams.

    It is `fresh` until it has had a worker, and `unavailable` while none is to be expected soon.
    """

    isolated: bool = False
    fresh: bool = True
    unavailable: bool = False
    runs: dict[int, StreamRun] = field(default_factory=dict)
    link: WorkerLink | None = None
    task: asyncio.Task[None] | None = None
    failed_s: float = -math.inf
    hung: list[StreamRun] = field(default_factory=list)
    inference_problem: str = ""

    @property
    def overloaded(self) -> bool:
        """Whether its worker is leaving out looks, or whole streams."""
        return any(run.shed >= SHED_STREAM - 1 for run in self.runs.values())

    def send(self, run: StreamRun, command: WorkerCommand) -> None:
        """Sends a command about a run, but only to a worker that has the run."""
        if self.link and not run.ended:
            self.link.send(command)

    def vacate(self, run: StreamRun) -> None:
        """Stops a run, and takes it off this slot."""
        del self.runs[run.key]
        self.send(run, StopStream(run.key))

    def suspects(self, now_s: float) -> list[StreamRun]:
        """Notes a failure. After repeated ones, returns the streams to move to a new worker.

        A crash does not tell which stream caused it, so the streams are halved until it is alone.
        """
        runs = [run for run in self.runs.values() if not run.ended]
        hung, self.hung = [run for run in self.hung if run in runs], []
        if not any(run.reported for run in runs):
            return []  # it failed before it had touched a stream
        repeated, self.failed_s = now_s - self.failed_s < _REPEAT_S, now_s
        if not repeated:
            return []
        return hung if 0 < len(hung) < len(runs) else runs[: len(runs) // 2]
