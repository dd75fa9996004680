"""Places streams on workers, and replaces workers that die or hang."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from filterd.archive.recorder import Notes
from filterd.config import Config, StreamSettings
from filterd.daemon.gates import Gates
from filterd.daemon.inbox import Playhead
from filterd.daemon.messages import (
    REPORT_S,
    Answer,
    Gated,
    HangUp,
    Offer,
    Released,
    Report,
    Start,
    Steer,
    Stop,
)
from filterd.daemon.process import LocalWorker, WorkerLink
from filterd.daemon.seats import Run, Seat
from filterd.errors import SourceError
from filterd.events import Status
from filterd.network import Backoff
from filterd.outputs.board import Board

log = logging.getLogger(__name__)

SILENT_S = 3.0
HUNG_S = 8.0
_START_S = 60.0
_ANSWER_S = 10.0
_RELEASE_S = 10.0
_IDLE = Status("idle", "nobody is watching")
_MAX_OFFERS = 16


class Supervisor:
    def __init__(
        self,
        config: Config,
        board: Board,
        tasks: asyncio.TaskGroup,
        start_worker: Callable[[Config], Awaitable[WorkerLink]] = LocalWorker.start,
    ) -> None:
        self._config = config
        self._board = board
        self._tasks = tasks
        self._start_worker = start_worker
        self.on_notes: Callable[[str, Notes], None] = lambda *_: None
        self._keys = itertools.count()
        self._seats: list[Seat] = []
        self._places: dict[str, tuple[Seat, Run]] = {}
        self._answers: dict[str, asyncio.Future[Answer]] = {}
        self._resting: dict[int, Run] = {}
        self.gates = Gates(config.state_dir, board, tasks, self._steer)
        self._watching = tasks.create_task(self._watch())
        # A worker takes seconds to start, which a viewer who has just chosen a channel does not have.
        self._standing = min(config.workers, config.most_passing_streams)
        for _ in range(self._standing):
            self._open(Seat())

    @property
    def healthy(self) -> bool:
        """False if no worker at all is analysing. Dead sources and brokers do not count."""
        return not self._places or any(
            run.ended or (seat.link and run.reported and time.monotonic() - run.heard_s < SILENT_S)
            for seat, run in self._places.values()
        )

    @property
    def overloaded(self) -> bool:
        """Whether the worker that would take another stream has had to leave out looks."""
        seat = self._roomiest()
        return seat is not None and seat.strained

    def add(self, name: str, settings: StreamSettings) -> None:
        self.enlist(name, settings, Status("connecting"))
        self.wake(name, settings)

    def enlist(self, name: str, settings: StreamSettings, status: Status = _IDLE) -> None:
        """The stream exists, with its topics and outputs, but is not pulled until `wake`."""
        self._board.add(name, settings.policy, self._config.policies[settings.policy].unjudged, status)
        self.gates.add(name, settings)

    def wake(self, name: str, settings: StreamSettings) -> None:
        run = Run(next(self._keys), name, settings, Playhead(self._board.streams[name].position_s))
        self._place(run, self._roomiest() or self._open(Seat()))

    async def rest(self, name: str) -> None:
        """Undoes `wake`. Returns once the connection to the source is closed, or seems to be stuck."""
        run = self._places[name][1]
        closing = self._unplace(name)
        self._board.lose(name, _IDLE)
        if closing:
            self._resting[run.key] = run
            with suppress(TimeoutError):
                await asyncio.wait_for(run.released.wait(), _RELEASE_S)
            del self._resting[run.key]

    def remove(self, name: str) -> None:
        if name in self._places:
            self._unplace(name)
        self.gates.close(name)
        self._board.remove(name)

    def stop(self) -> None:
        self._watching.cancel()
        for seat in list(self._seats):
            self._close(seat)
        for name in self._board.streams:
            self.gates.close(name)
            self._board.lose(name, Status("offline", "filterd has stopped"))

    def takes_whip(self, name: str) -> bool:
        return name in self._places and self._places[name][1].settings.scheme == "whip"

    async def offer(self, name: str, sdp: str) -> tuple[str, str] | None:
        """The new session's name and the answer, or None if the stream cannot take a publisher just now."""
        seat, run = self._places[name]
        if seat.link is None or len(self._answers) >= _MAX_OFFERS:
            return None
        session = secrets.token_urlsafe(16)
        self._answers[session] = asyncio.get_running_loop().create_future()
        seat.link.send(Offer(run.key, session, sdp))
        try:
            answer = await asyncio.wait_for(self._answers[session], _ANSWER_S)
        except TimeoutError:
            return None
        finally:
            del self._answers[session]
        if answer.refusal:
            raise SourceError(answer.refusal)
        return (session, answer.sdp) if answer.sdp else None

    def hang_up(self, name: str, session: str) -> None:
        seat, run = self._places[name]
        if seat.link:
            seat.link.send(HangUp(run.key, session))

    def _roomiest(self) -> Seat | None:
        """None if a further worker would be better."""
        shared = [seat for seat in self._seats if not seat.apart]
        seat = min(shared, key=lambda seat: (seat.strained, len(seat.runs)), default=None)
        return None if seat and seat.runs and len(shared) < self._config.workers else seat

    def _unplace(self, name: str) -> bool:
        """Whether a worker has yet to close the stream's source."""
        seat, run = self._places.pop(name)
        del seat.runs[run.key]
        if not seat.runs and (seat.apart or sum(not other.apart for other in self._seats) > self._standing):
            self._close(seat)
        elif seat.link and not run.ended:
            seat.link.send(Stop(run.key))
            return True
        return False

    def _open(self, seat: Seat) -> Seat:
        self._seats.append(seat)
        seat.task = self._tasks.create_task(self._keep_filled(seat))
        return seat

    def _close(self, seat: Seat) -> None:
        self._seats.remove(seat)
        assert seat.task
        seat.task.cancel()

    def _place(self, run: Run, seat: Seat) -> None:
        seat.runs[run.key] = run
        self._places[run.name] = seat, run
        if seat.link and not run.ended:
            run.heard_s, run.reported = time.monotonic(), False
            run.released.clear()
            seat.link.send(Start(run.key, run.settings, run.playhead.resume_s()))
            self._steer(run.name)

    def _steer(self, name: str) -> None:
        if name in self._places:
            seat, run = self._places[name]
            if seat.link and not run.ended:
                seat.link.send(Steer(run.key, self.gates.steering(name)))

    async def _keep_filled(self, seat: Seat) -> None:
        backoff = Backoff()
        while True:
            began_s = time.monotonic()
            try:
                cause = await self._employ(seat)
            except OSError as error:
                cause = str(error.strerror)
            cause = "it hung" if seat.hung else cause
            log.error("a worker was lost (%s); starting another", cause)
            for run in seat.runs.values():
                if not run.ended:
                    self._board.lose(run.name, Status("offline", f"its worker was lost ({cause})"))
            self._board.metrics.worker_restarts.inc()
            self._isolate(seat)
            await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _employ(self, seat: Seat) -> str:
        link = seat.link = await self._start_worker(self._config)
        try:
            for run in list(seat.runs.values()):
                self._place(run, seat)
            while reply := await link.receive():
                match reply:
                    case Report() if reply.key in seat.runs:
                        self._on_report(link, seat.runs[reply.key], reply)
                    case Gated() if reply.key in seat.runs:
                        self.gates.channels.deliver(seat.runs[reply.key].name, reply.viewing, reply.items)
                    case Released() if left := seat.runs.get(reply.key) or self._resting.get(reply.key):
                        left.released.set()
                    case Answer() if (waiting := self._answers.get(reply.session)) and not waiting.done():
                        waiting.set_result(reply)
        finally:
            seat.link = None
            link.kill()
            cause = await link.wait()
        return cause

    def _on_report(self, link: WorkerLink, run: Run, report: Report) -> None:
        if run.ended:
            return
        run.heard_s, run.reported = time.monotonic(), True
        if report.position_s > run.playhead.end_s:
            run.playhead.move(report.position_s)
        self._board.update(run.name, report.status, report.position_s, report.events, report.usage)
        if report.notes:
            self.on_notes(run.name, report.notes)
        self._board.streams[run.name].judged_s = report.judged_s
        run.shed = report.usage.shed if report.usage else 0
        if report.status.status == "ended":
            run.ended = True
            link.send(Stop(run.key))

    def _isolate(self, seat: Seat) -> None:
        if suspects := seat.suspects(time.monotonic()):
            log.warning("moving %s to a separate worker", ", ".join(run.name for run in suspects))
            apart = self._open(Seat(apart=True, failed_s=seat.failed_s))
            for run in suspects:
                self._place(seat.runs.pop(run.key), apart)

    async def _watch(self) -> None:
        while True:
            slept_s = time.monotonic()
            await asyncio.sleep(REPORT_S)
            now_s = time.monotonic()
            if now_s - slept_s < SILENT_S:  # otherwise we were held up ourselves, and have reports to read
                for seat in self._seats:
                    self._check(seat, now_s)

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
