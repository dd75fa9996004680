"""Starts and stops streams, and passes on what their workers say."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from filterd.archive.recorder import Notes
from filterd.config import Config, StreamSettings
from filterd.core.errors import SourceError
from filterd.core.events import Status
from filterd.state.streams import Board
from filterd.supervisor.gates import Gates
from filterd.supervisor.slots import Run, Seat
from filterd.supervisor.worker_link import LocalPool, Pool
from filterd.supervisor.worker_manager import Crew
from filterd.worker.inbox import Playhead
from filterd.worker.messages import (
    Answer,
    Gated,
    HangUp,
    Offer,
    Released,
    Reply,
    Report,
    Steer,
    Stop,
    Trickle,
)

_ANSWER_S = 10.0
_RELEASE_S = 10.0
_IDLE = Status("idle", "nobody is watching")
_MAX_OFFERS = 16


def _pool_for(config: Config, tasks: asyncio.TaskGroup) -> Pool:
    if config.cluster is None:
        return LocalPool(config.workers)
    from filterd.supervisor.cluster.pool import Cluster

    return Cluster(config.cluster, tasks)


class Supervisor:
    def __init__(
        self, config: Config, board: Board, tasks: asyncio.TaskGroup, pool: Pool | None = None
    ) -> None:
        self._config = config
        self._board = board
        self.on_notes: Callable[[str, Notes], None] = lambda *_: None
        self._answers: dict[str, asyncio.Future[Answer]] = {}
        self._resting: dict[int, Run] = {}
        self.gates = Gates(config.state_dir, board, tasks, self._steer)
        self._crew = Crew(
            config, pool or _pool_for(config, tasks), board, tasks, self._on_reply, self.gates.steering
        )
        self._places = self._crew.places

    @property
    def healthy(self) -> bool:
        """False if no worker at all is analysing. Dead sources and brokers do not count."""
        return self._crew.healthy

    @property
    def overloaded(self) -> bool:
        """Whether the worker that would take another stream has had to leave out looks."""
        seat = self._crew.roomiest()
        return seat is not None and seat.strained

    def reconfigure(self, config: Config) -> None:
        """For the streams that start from now on. Those that are running are not touched."""
        self._config = config
        self._crew.reconfigure(config)

    def add(self, name: str, settings: StreamSettings) -> None:
        self.enlist(name, settings, Status("connecting"))
        self.wake(name, settings)

    def enlist(self, name: str, settings: StreamSettings, status: Status = _IDLE) -> None:
        """The stream exists, with its topics and outputs, but is not pulled until `wake`."""
        policy = self._policy_of(name, settings)
        self._board.add(name, policy, self._config.policies[policy].unjudged, status)
        self.gates.add(name, settings)

    def enlist_copy(self, name: str, original: str, settings: StreamSettings) -> None:
        """A further showing of a film. What an adult decides for either holds for both."""
        self.gates.overrides.share(name, original)
        self.enlist(name, settings)
        self._board.streams[name].finite = True

    def is_film(self, name: str) -> bool | None:
        return self._board.streams[name].finite

    def wake(self, name: str, settings: StreamSettings) -> None:
        self._crew.add(self._new_run(name, settings))

    def restart(self, name: str, settings: StreamSettings) -> None:
        """Judges the stream afresh, with these settings. Its topics, metrics and viewers stay."""
        self.gates.change(name, settings)
        self._run_under(name, self._policy_of(name, settings), settings)

    def choose_policy(self, name: str, policy: str) -> None:
        self.gates.overrides.choose(name, policy)
        for showing in self.gates.overrides.showings(name):
            self._run_under(showing, policy)

    async def rest(self, name: str) -> None:
        """Undoes `wake`. Returns once the connection to the source is closed, or seems to be stuck."""
        run = self._places[name][1]
        closing = self._crew.remove(name)
        self._board.lose(name, _IDLE)
        if self.is_film(name):  # its next viewer begins at the beginning
            self.gates.channels.close(name)
        if closing:
            self._resting[run.key] = run
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(run.released.wait(), _RELEASE_S)
            finally:
                del self._resting[run.key]

    def remove(self, name: str) -> None:
        if name in self._places:
            self._crew.remove(name)
        self.gates.close(name)
        self._board.remove(name)

    def stop(self) -> None:
        self._crew.stop()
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

    def trickle(self, name: str, session: str, fragment: str) -> None:
        seat, run = self._places[name]
        seat.tell(run, Trickle(run.key, session, fragment))

    def hang_up(self, name: str, session: str) -> None:
        seat, run = self._places[name]
        seat.tell(run, HangUp(run.key, session))

    def _policy_of(self, name: str, settings: StreamSettings) -> str:
        choices = self._config.policies if self._config.mqtt.commands else ()
        return self.gates.overrides.policy_of(name, settings.policy, choices)

    def _new_run(self, name: str, settings: StreamSettings) -> Run:
        state = self._board.streams[name]
        chosen = settings.model_copy(update={"policy": state.policy})
        return Run(next(self._crew.keys), name, chosen, Playhead(state.position_s))

    def _run_under(self, name: str, policy: str, settings: StreamSettings | None = None) -> None:
        self.gates.channels.withdraw(name)
        self._board.switch(name, policy, self._config.policies[policy].unjudged)
        if name in self._places:
            seat, old = self._places[name]
            seat.vacate(old)
            self._board.lose(name, Status("connecting"))
            self._crew.place(self._new_run(name, settings or old.settings), seat)

    def _steer(self, name: str) -> None:
        if name in self._places:
            seat, run = self._places[name]
            seat.tell(run, Steer(run.key, self.gates.steering(name)))

    def _on_reply(self, seat: Seat, reply: Reply) -> None:
        match reply:
            case Report() if reply.key in seat.runs:
                self._on_report(seat, seat.runs[reply.key], reply)
            case Gated() if reply.key in seat.runs:
                self.gates.channels.deliver(seat.runs[reply.key].name, reply.viewing, reply.items)
            case Released() if left := seat.runs.get(reply.key) or self._resting.get(reply.key):
                left.released.set()
            case Answer() if (waiting := self._answers.get(reply.session)) and not waiting.done():
                waiting.set_result(reply)

    def _on_report(self, seat: Seat, run: Run, report: Report) -> None:
        if run.ended:
            return
        run.heard_s, run.reported = time.monotonic(), True
        if report.position_s > run.playhead.end_s:
            run.playhead.move(report.position_s)
        if report.finite is not None:
            self._board.streams[run.name].finite = report.finite
        self._board.update(run.name, report.status, report.position_s, report.events, report.usage)
        if report.notes:
            self.on_notes(run.name, report.notes)
        self._board.streams[run.name].judged_s = report.judged_s
        run.shed = report.usage.shed if report.usage else 0
        if report.status.status == "ended":
            seat.tell(run, Stop(run.key))
            run.ended = True
