"""Places streams on workers, and replaces workers that die or hang."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Collection, Sequence

from filterd.analysis.pardons import Pardon
from filterd.config import Config
from filterd.core.events import Status
from filterd.core.network import Backoff
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.supervisor.balance import moves
from filterd.supervisor.slots import StreamRun, WorkerSlot
from filterd.supervisor.worker_link import NoWorkerError, WorkerPool, WorkerStarter
from filterd.worker.messages import (
    REPORT_S,
    ChangePardons,
    Configure,
    ControlGate,
    GateControl,
    StartStream,
    WorkerMessage,
)

log = logging.getLogger(__name__)

SILENT_S = 3.0
HUNG_S = 8.0
REJOIN_S = 3600.0
_START_S = 60.0
# One job process can outline no more, and the frames for it are 98% of what an unwatched stream sends.
MOST_OUTLINED = 128


class WorkerManager:
    """Keeps the workers running, and knows which of them has each stream.

    `on_message` is given all that the workers say. `gate_control` tells what a stream's gate is to do.
    """

    def __init__(
        self,
        config: Config,
        pool: WorkerPool,
        states: StreamStates,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
        on_message: Callable[[WorkerSlot, WorkerMessage], None],
        gate_control: Callable[[str], GateControl],
    ) -> None:
        self.keys = itertools.count()
        self.places: dict[str, tuple[WorkerSlot, StreamRun]] = {}
        self._pool, self._states, self._metrics, self._tasks = pool, states, metrics, tasks
        self._on_message, self._gate_control = on_message, gate_control
        self._slots: list[WorkerSlot] = []
        self._outlined: set[str] = set()
        self._pardons: dict[str, Pardon] = {}
        self._watching = tasks.create_task(self._watch())
        self.reconfigure(config)

    @property
    def healthy(self) -> bool:
        return not self.places or any(
            run.ended or (slot.link and run.reported and time.monotonic() - run.heard_s < SILENT_S)
            for slot, run in self.places.values()
        )

    @property
    def inference_problems(self) -> set[str]:
        """Why the inference processes of a cluster's nodes cannot answer."""
        return {slot.inference_problem for slot in self._slots if slot.link} - {""}

    @property
    def sheds_genre(self) -> bool:
        return any(run.shed for _, run in self.places.values())

    @property
    def _shared(self) -> list[WorkerSlot]:
        return [slot for slot in self._slots if not slot.isolated]

    @property
    def _kept_ready(self) -> int:
        """The number of workers that run even without streams.

        A worker takes seconds to start, which a viewer who has just chosen a channel does not have.
        """
        return min(self._pool.size, self._transient)

    def reconfigure(self, config: Config) -> None:
        self._configure, self._transient = Configure.of(config), config.most_transient_streams
        for slot in self._slots:
            if slot.link:
                slot.link.send(self._configure)
        self._open_up_to(self._kept_ready)

    def change_pardons(self, granted: Sequence[Pardon], withdrawn: Collection[str]) -> None:
        self._pardons = {id: each for id, each in self._pardons.items() if id not in withdrawn}
        self._pardons |= {pardon.id: pardon for pardon in granted}
        for slot in self._slots:
            if slot.link:
                slot.link.send(ChangePardons(tuple(granted), tuple(withdrawn)))

    def least_busy(self) -> WorkerSlot | None:
        """Returns the shared slot that should take the next stream, or None if a new one would be better."""
        shared = self._shared
        slot = min(shared, key=lambda slot: (slot.unavailable, slot.overloaded, len(slot.runs)), default=None)
        return None if slot and slot.runs and len(shared) < self._pool.size else slot

    def add(self, run: StreamRun) -> None:
        if len(self._outlined) < MOST_OUTLINED:
            self._outlined.add(run.name)
        self.place(run, self.least_busy() or self._open(WorkerSlot()))

    def place(self, run: StreamRun, slot: WorkerSlot) -> None:
        slot.runs[run.key] = run
        self.places[run.name] = slot, run
        if slot.link and not run.ended:
            run.heard_s, run.reported = time.monotonic(), False
            run.source_closed.clear()
            slot.link.send(
                StartStream(run.key, run.settings, run.playhead.resume_s(), run.name in self._outlined)
            )
            slot.link.send(ControlGate(run.key, self._gate_control(run.name)))

    def remove(self, name: str) -> bool:
        """Stops a stream's run, and returns whether a worker has yet to close its source."""
        slot, run = self.places.pop(name)
        self._outlined.discard(name)
        slot.vacate(run)
        if not slot.runs and (slot.isolated or len(self._shared) > self._kept_ready):
            self._close(slot)
            return False
        return bool(slot.link) and not run.ended

    def stop(self) -> None:
        self._watching.cancel()
        for slot in list(self._slots):
            self._close(slot)
        self._pool.close()

    def _open_up_to(self, shared: int) -> None:
        for _ in range(shared - len(self._shared)):
            self._open(WorkerSlot())

    def _open(self, slot: WorkerSlot) -> WorkerSlot:
        self._slots.append(slot)
        slot.task = self._tasks.create_task(self._keep_worker_running(slot))
        return slot

    def _close(self, slot: WorkerSlot) -> None:
        self._slots.remove(slot)
        assert slot.task
        slot.task.cancel()

    async def _keep_worker_running(self, slot: WorkerSlot) -> None:
        backoff = Backoff()
        with self._pool.reserve(slot.isolated) as start:
            while True:
                began_s = time.monotonic()
                try:
                    cause = await self._run_worker(slot, start)
                except NoWorkerError as error:
                    self._metrics.worker_restarts.inc(not slot.unavailable and not slot.fresh)
                    slot.unavailable, slot.hung = True, []
                    self._lose(slot, str(error))
                    continue
                except OSError as error:
                    cause = str(error.strerror)
                cause = "it hung" if slot.hung else cause
                log.error("a worker was lost (%s); starting another", cause)
                self._lose(slot, f"its worker was lost ({cause})")
                self._metrics.worker_restarts.inc()
                self._isolate(slot)
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _run_worker(self, slot: WorkerSlot, start: WorkerStarter) -> str:
        link = slot.link = await start()
        slot.fresh = slot.unavailable = False
        slot.inference_problem = ""
        try:
            link.send(self._configure)
            if self._pardons:
                link.send(ChangePardons(tuple(self._pardons.values())))
            for run in list(slot.runs.values()):
                self.place(run, slot)
            while reply := await link.receive():
                self._on_message(slot, reply)
        finally:
            slot.link = None
            cause = await link.stop()
        return cause

    def _lose(self, slot: WorkerSlot, detail: str) -> None:
        for run in slot.runs.values():
            if not run.ended:
                self._states.lose(run.name, Status("offline", detail))

    def _isolate(self, slot: WorkerSlot) -> None:
        if suspects := slot.suspects(time.monotonic()):
            log.warning("moving %s to a separate worker", ", ".join(run.name for run in suspects))
            isolated = self._open(WorkerSlot(isolated=True, failed_s=slot.failed_s))
            for run in suspects:
                self.place(slot.runs.pop(run.key), isolated)

    async def _watch(self) -> None:
        while True:
            slept_s = time.monotonic()
            await asyncio.sleep(REPORT_S)
            now_s = time.monotonic()
            if now_s - slept_s < SILENT_S:  # otherwise we were held up ourselves, and have reports to read
                for slot in self._slots:
                    self._check(slot, now_s)
            for slot in [slot for slot in self._slots if slot.isolated and now_s - slot.failed_s > REJOIN_S]:
                self._rejoin(slot)
            if self._pool.elastic:
                self._balance()

    def _balance(self) -> None:
        self._open_up_to(min(self._pool.size, len(self.places) + self._transient))
        for run, target in moves(self._shared, self._watched):
            self._move(run, target, "moving to a less busy worker")

    def _rejoin(self, slot: WorkerSlot) -> None:
        """Moves one stream of an isolated worker back to a shared one.

        Otherwise every bad moment in months of running would leave another worker behind.
        """
        run = next((run for run in slot.runs.values() if run.movable and not self._watched(run.name)), None)
        target = self.least_busy()
        if run and target and target.link and not target.overloaded:
            self._move(run, target, "moving back to a shared worker")
            if not slot.runs:
                self._close(slot)

    def _watched(self, name: str) -> bool:
        control = self._gate_control(name)
        return bool(control.viewing or control.profiles)

    def _move(self, run: StreamRun, target: WorkerSlot, detail: str) -> None:
        slot = self.places[run.name][0]
        slot.vacate(run)
        if slot.link:
            self._states.lose(run.name, Status("connecting", detail))
        self.place(StreamRun(next(self.keys), run.name, run.settings, run.playhead, ended=run.ended), target)

    def _check(self, slot: WorkerSlot, now_s: float) -> None:
        if slot.link is None:
            return
        silent = [run for run in slot.runs.values() if not run.ended and now_s - run.heard_s > SILENT_S]
        for run in silent:
            if run.reported:
                self._states.update(run.name, Status("stalled", "its worker does not respond"))
        if any(now_s - run.heard_s > (HUNG_S if run.reported else _START_S) for run in silent):
            slot.hung = silent
            slot.link.kill()
