"""Places streams on workers, and replaces workers that die or hang."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable

from filterd.config import Config
from filterd.core.events import Status
from filterd.core.network import Backoff
from filterd.state.streams import Board
from filterd.supervisor.balance import moves
from filterd.supervisor.slots import Run, Seat
from filterd.supervisor.worker_link import NoWorkerError, Pool, Starter
from filterd.worker.messages import REPORT_S, Configure, Reply, Start, Steer, Steering

log = logging.getLogger(__name__)

SILENT_S = 3.0
HUNG_S = 8.0
REJOIN_S = 3600.0
_START_S = 60.0
# The archive's helper can outline no more, and films are 98% of what an unwatched stream sends.
MOST_OUTLINED = 128


class Crew:
    """`hear` is given all that the workers say. `steering` tells what a stream's gate is to do."""

    def __init__(
        self,
        config: Config,
        pool: Pool,
        board: Board,
        tasks: asyncio.TaskGroup,
        hear: Callable[[Seat, Reply], None],
        steering: Callable[[str], Steering],
    ) -> None:
        self.keys = itertools.count()
        self.places: dict[str, tuple[Seat, Run]] = {}
        self._pool, self._board, self._tasks = pool, board, tasks
        self._hear, self._steering = hear, steering
        self._seats: list[Seat] = []
        self._outlined: set[str] = set()
        self._watching = tasks.create_task(self._watch())
        self.reconfigure(config)

    @property
    def healthy(self) -> bool:
        return not self.places or any(
            run.ended or (seat.link and run.reported and time.monotonic() - run.heard_s < SILENT_S)
            for seat, run in self.places.values()
        )

    @property
    def _shared(self) -> list[Seat]:
        return [seat for seat in self._seats if not seat.apart]

    @property
    def _standing(self) -> int:
        """A worker takes seconds to start, which a viewer who has just chosen a channel does not have."""
        return min(self._pool.size, self._passing)

    def reconfigure(self, config: Config) -> None:
        self._configure, self._passing = Configure.of(config), config.most_passing_streams
        for seat in self._seats:
            if seat.link:
                seat.link.send(self._configure)
        self._open_up_to(self._standing)

    def roomiest(self) -> Seat | None:
        """None if a further worker would be better."""
        shared = self._shared
        seat = min(shared, key=lambda seat: (seat.away, seat.strained, len(seat.runs)), default=None)
        return None if seat and seat.runs and len(shared) < self._pool.size else seat

    def add(self, run: Run) -> None:
        if len(self._outlined) < MOST_OUTLINED:
            self._outlined.add(run.name)
        self.place(run, self.roomiest() or self._open(Seat()))

    def place(self, run: Run, seat: Seat) -> None:
        seat.runs[run.key] = run
        self.places[run.name] = seat, run
        if seat.link and not run.ended:
            run.heard_s, run.reported = time.monotonic(), False
            run.released.clear()
            seat.link.send(Start(run.key, run.settings, run.playhead.resume_s(), run.name in self._outlined))
            seat.link.send(Steer(run.key, self._steering(run.name)))

    def remove(self, name: str) -> bool:
        """Whether a worker has yet to close the stream's source."""
        seat, run = self.places.pop(name)
        self._outlined.discard(name)
        seat.vacate(run)
        if not seat.runs and (seat.apart or len(self._shared) > self._standing):
            self._close(seat)
            return False
        return bool(seat.link) and not run.ended

    def stop(self) -> None:
        self._watching.cancel()
        for seat in list(self._seats):
            self._close(seat)
        self._pool.close()

    def _open_up_to(self, shared: int) -> None:
        for _ in range(shared - len(self._shared)):
            self._open(Seat())

    def _open(self, seat: Seat) -> Seat:
        self._seats.append(seat)
        seat.task = self._tasks.create_task(self._keep_filled(seat))
        return seat

    def _close(self, seat: Seat) -> None:
        self._seats.remove(seat)
        assert seat.task
        seat.task.cancel()

    async def _keep_filled(self, seat: Seat) -> None:
        backoff = Backoff()
        with self._pool.post(seat.apart) as start:
            while True:
                began_s = time.monotonic()
                try:
                    cause = await self._employ(seat, start)
                except NoWorkerError as error:
                    self._board.metrics.worker_restarts.inc(not seat.away and not seat.fresh)
                    seat.away, seat.hung = True, []
                    self._lose(seat, str(error))
                    continue
                except OSError as error:
                    cause = str(error.strerror)
                cause = "it hung" if seat.hung else cause
                log.error("a worker was lost (%s); starting another", cause)
                self._lose(seat, f"its worker was lost ({cause})")
                self._board.metrics.worker_restarts.inc()
                self._isolate(seat)
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _employ(self, seat: Seat, start: Starter) -> str:
        link = seat.link = await start()
        seat.fresh = seat.away = False
        try:
            link.send(self._configure)
            for run in list(seat.runs.values()):
                self.place(run, seat)
            while reply := await link.receive():
                self._hear(seat, reply)
        finally:
            seat.link = None
            link.kill()
            cause = await link.wait()
        return cause

    def _lose(self, seat: Seat, detail: str) -> None:
        for run in seat.runs.values():
            if not run.ended:
                self._board.lose(run.name, Status("offline", detail))

    def _isolate(self, seat: Seat) -> None:
        if suspects := seat.suspects(time.monotonic()):
            log.warning("moving %s to a separate worker", ", ".join(run.name for run in suspects))
            apart = self._open(Seat(apart=True, failed_s=seat.failed_s))
            for run in suspects:
                self.place(seat.runs.pop(run.key), apart)

    async def _watch(self) -> None:
        while True:
            slept_s = time.monotonic()
            await asyncio.sleep(REPORT_S)
            now_s = time.monotonic()
            if now_s - slept_s < SILENT_S:  # otherwise we were held up ourselves, and have reports to read
                for seat in self._seats:
                    self._check(seat, now_s)
            for seat in [seat for seat in self._seats if seat.apart and now_s - seat.failed_s > REJOIN_S]:
                self._rejoin(seat)
            if self._pool.elastic:
                self._balance()

    def _balance(self) -> None:
        self._open_up_to(min(self._pool.size, len(self.places) + self._passing))
        for run, target in moves(self._shared, self._watched):
            self._move(run, target, "moving to a less busy worker")

    def _rejoin(self, seat: Seat) -> None:
        """Otherwise every bad moment in months of running would leave another worker behind."""
        run = next((run for run in seat.runs.values() if run.movable and not self._watched(run.name)), None)
        target = self.roomiest()
        if run and target and target.link and not target.strained:
            self._move(run, target, "moving back to a shared worker")
            if not seat.runs:
                self._close(seat)

    def _watched(self, name: str) -> bool:
        return bool(self._steering(name).viewing)

    def _move(self, run: Run, target: Seat, detail: str) -> None:
        seat = self.places[run.name][0]
        seat.vacate(run)
        if seat.link:
            self._board.lose(run.name, Status("connecting", detail))
        self.place(Run(next(self.keys), run.name, run.settings, run.playhead, ended=run.ended), target)

    def _check(self, seat: Seat, now_s: float) -> None:
        if seat.link is None:
            return
        silent = [run for run in seat.runs.values() if not run.ended and now_s - run.heard_s > SILENT_S]
        for run in silent:
            if run.reported:
                self._board.update(run.name, Status("stalled", "its worker does not respond"))
        if any(now_s - run.heard_s > (HUNG_S if run.reported else _START_S) for run in silent):
            seat.hung = silent
            seat.link.kill()
