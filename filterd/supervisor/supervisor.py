"""Starts and stops streams, and passes on what their workers say."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from filterd.archive.recorder import ArchiveBatch
from filterd.config import Config, StreamSettings
from filterd.config.changes import same_but_for_policy
from filterd.core.errors import SourceError
from filterd.core.events import Mute, Status, Verdict, profile_of
from filterd.inference.process.host import InferenceHost
from filterd.inference.process.protocol import address_for
from filterd.review.recorder import BlockedFootage
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.supervisor.gates import GateManager
from filterd.supervisor.names import StreamNames
from filterd.supervisor.slots import StreamRun, WorkerSlot
from filterd.supervisor.worker_link import LocalPool, WorkerPool
from filterd.supervisor.worker_manager import WorkerManager
from filterd.worker.inbox import Playhead
from filterd.worker.messages import (
    ChangePolicy,
    ControlGate,
    GateOutput,
    InferenceState,
    PolicyRefused,
    SourceClosed,
    StopStream,
    StreamReport,
    WhipAnswer,
    WhipCandidates,
    WhipHangUp,
    WhipOffer,
    WorkerMessage,
)

_ANSWER_S = 10.0
_CLOSING_S = 10.0
_IDLE = Status("idle", "nobody is watching")
_MAX_OFFERS = 16
_OVERLOADED = "this machine is overloaded, so genres are left out unless a policy needs them"


def _pool_for(config: Config, tasks: asyncio.TaskGroup) -> WorkerPool:
    if config.cluster is None:
        return LocalPool(config.workers)
    from filterd.supervisor.cluster.pool import ClusterPool

    return ClusterPool(config.cluster, tasks)


class Supervisor:
    """Runs the streams on workers, and turns the workers' reports into state, metrics and gated output."""

    def __init__(
        self,
        config: Config,
        states: StreamStates,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
        pool: WorkerPool | None = None,
    ) -> None:
        self._config = config
        self._states, self._metrics = states, metrics
        self.names = StreamNames(states)
        self.on_archive_batch: Callable[[str, ArchiveBatch], None] = lambda *_: None
        self.on_blocked_footage: Callable[[str, BlockedFootage], None] = lambda *_: None
        self._answers: dict[str, asyncio.Future[WhipAnswer]] = {}
        self._pausing: dict[int, StreamRun] = {}
        self.gates = GateManager(config, states, metrics, tasks, self._control_gate)
        self._inference = InferenceHost(address_for(config.state_dir), tasks)
        self._host_inference(config)
        self._workers = WorkerManager(
            config,
            pool or _pool_for(config, tasks),
            states,
            metrics,
            tasks,
            self._on_reply,
            self.gates.gate_control,
        )
        self._places = self._workers.places
        self.change_pardons = self._workers.change_pardons

    @property
    def healthy(self) -> bool:
        """Whether any worker is analysing, or none has to. Dead sources and brokers do not count."""
        return self._workers.healthy

    @property
    def overloaded(self) -> bool:
        """Whether the worker that would take another stream has had to leave out looks."""
        slot = self._workers.least_busy()
        return slot is not None and slot.overloaded

    @property
    def warnings(self) -> list[str]:
        """What works less well than it should just now, in words."""
        problems = {self._inference.problem, *self._workers.inference_problems} - {""}
        return [*sorted(problems), *([_OVERLOADED] if self._workers.sheds_genre else [])]

    def reconfigure(self, config: Config) -> None:
        """Sets the configuration for streams that start from now on. Running ones are not touched."""
        self._config = config
        self._host_inference(config)
        self._workers.reconfigure(config)
        self.gates.viewings.reconfigure(config)

    def add(self, name: str, settings: StreamSettings) -> None:
        self.register(name, settings, Status("connecting"))
        self.start(name, settings)

    def register(self, name: str, settings: StreamSettings, status: Status = _IDLE) -> None:
        """Gives a stream its topics and outputs. It is not pulled until `start`."""
        policy = self._policy_of(name, settings)
        self._states.add(name, policy, self._config.policies[policy].unjudged, status)
        self.gates.add(name, settings)

    def register_copy(self, name: str, original: str, settings: StreamSettings) -> None:
        """Registers a further showing of a film. What an adult decides for either holds for both."""
        self.gates.overrides.share(name, original)
        self.register(name, settings)
        self._states.streams[name].finite = True

    def is_film(self, name: str) -> bool | None:
        """Returns whether a stream's source is known to end, or None before it has been opened."""
        return self._states.streams[name].finite

    def start(self, name: str, settings: StreamSettings) -> None:
        self._workers.add(self._new_run(name, settings))

    def change(self, name: str, settings: StreamSettings) -> None:
        """Takes a stream's new settings, or the new meaning of its policy. Its topics and viewers stay."""
        self.gates.change(name, settings)
        self._run_under(name, self._policy_of(name, settings), settings)

    def choose_policy(self, name: str, policy: str, by_admin: bool = False) -> None:
        self.gates.overrides.choose(name, policy, by_admin)
        for showing in self.gates.overrides.showings(name):
            self._run_under(showing, policy)

    async def pause(self, name: str) -> None:
        """Undoes `start`. Returns once the connection to the source is closed, or seems to be stuck."""
        run = self._places[name][1]
        closing = self._workers.remove(name)
        self._states.lose(name, _IDLE)
        if self.is_film(name):  # its next viewer begins at the beginning
            self.gates.channels.close(name)
        if closing:
            self._pausing[run.key] = run
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(run.source_closed.wait(), _CLOSING_S)
            finally:
                del self._pausing[run.key]

    def remove(self, name: str) -> None:
        if name in self._places:
            self._workers.remove(name)
        self.gates.close(name)
        self._states.remove(name)

    def stop(self) -> None:
        self._workers.stop()
        self._inference.stop()
        self.gates.viewings.stop()
        for name in self._states.streams:
            self.gates.close(name)
            self._states.lose(name, Status("offline", "filterd has stopped"))

    def takes_whip(self, name: str) -> bool:
        return name in self._places and self._places[name][1].settings.scheme == "whip"

    async def offer(self, name: str, sdp: str) -> tuple[str, str] | None:
        """Passes a WHIP offer to the stream's worker, and returns the new session's name and the answer.

        Returns None if the stream cannot take a publisher just now. Raises PermissionError if it is banned.
        """
        slot, run = self._places[name]
        if self.gates.overrides.is_banned(name):
            raise PermissionError
        if slot.link is None or len(self._answers) >= _MAX_OFFERS:
            return None
        session = secrets.token_urlsafe(16)
        self._answers[session] = asyncio.get_running_loop().create_future()
        slot.link.send(WhipOffer(run.key, session, sdp))
        try:
            answer = await asyncio.wait_for(self._answers[session], _ANSWER_S)
        except TimeoutError:
            return None
        finally:
            del self._answers[session]
        if self.gates.overrides.is_banned(name):  # meanwhile
            slot.send(run, WhipHangUp(run.key, None))
            raise PermissionError
        if answer.refusal:
            raise SourceError(answer.refusal)
        return (session, answer.sdp) if answer.sdp else None

    def trickle(self, name: str, session: str, fragment: str) -> None:
        slot, run = self._places[name]
        slot.send(run, WhipCandidates(run.key, session, fragment))

    def hang_up(self, name: str, session: str) -> None:
        slot, run = self._places[name]
        slot.send(run, WhipHangUp(run.key, session))

    def _host_inference(self, config: Config) -> None:
        # In a cluster it serves only the proxy and the search by words.
        asked_here = config.cluster is None or config.proxy is not None or config.models.scenes
        wanted = config.wanted_models
        whisper = wanted.whisper if config.cluster is None else None
        self._inference.configure(wanted._replace(siglip=asked_here and wanted.siglip, whisper=whisper))

    def _policy_of(self, name: str, settings: StreamSettings) -> str:
        policies = self._config.policies
        choices = policies if self._config.mqtt.commands else ()
        return self.gates.overrides.policy_of(name, settings.policy, choices, policies)

    def _new_run(self, name: str, settings: StreamSettings) -> StreamRun:
        state = self._states.streams[name]
        chosen = settings.model_copy(update={"policy": state.policy})
        return StreamRun(next(self._workers.keys), name, chosen, Playhead(state.position_s))

    def _run_under(self, name: str, policy: str, settings: StreamSettings | None = None) -> None:
        """Changes a live stream's policy in its worker, if nothing else changes. Any other starts again."""
        self._states.switch(name, policy, self._config.policies[policy].unjudged)
        if name in self._places and (status := self._states.streams[name].status).status == "live":
            slot, run = self._places[name]
            if same_but_for_policy(run.settings, settings or run.settings):
                run.settings = run.settings.model_copy(update={"policy": policy})
                slot.send(run, ChangePolicy(run.key, policy))
                return self._states.update(name, status)
        self._restart(name, settings)

    def _restart(self, name: str, settings: StreamSettings | None = None) -> None:
        self.gates.channels.withdraw(name)
        self._states.lose(name, self._states.streams[name].status)
        if name in self._places:
            slot, old = self._places[name]
            slot.vacate(old)
            self._states.lose(name, Status("connecting"))
            self._workers.place(self._new_run(name, settings or old.settings), slot)

    def _control_gate(self, name: str) -> None:
        if name in self._places:
            slot, run = self._places[name]
            slot.send(run, ControlGate(run.key, self.gates.gate_control(name)))
            if self.gates.overrides.is_banned(name):
                slot.send(run, WhipHangUp(run.key, None))

    def _on_reply(self, slot: WorkerSlot, reply: WorkerMessage) -> None:
        match reply:
            case StreamReport() if reply.key in slot.runs:
                self._on_report(slot, slot.runs[reply.key], reply)
            case GateOutput() if reply.key in slot.runs:
                self.gates.channels.deliver(slot.runs[reply.key].name, reply.viewing, reply.items)
            case PolicyRefused() if refused := slot.runs.get(reply.key):
                self._restart(refused.name)
            case SourceClosed() if left := slot.runs.get(reply.key) or self._pausing.get(reply.key):
                left.source_closed.set()
            case InferenceState():
                slot.inference_problem = reply.problem
            case WhipAnswer() if (waiting := self._answers.get(reply.session)) and not waiting.done():
                waiting.set_result(reply)

    def _on_report(self, slot: WorkerSlot, run: StreamRun, report: StreamReport) -> None:
        if run.ended:
            return
        run.heard_s, run.reported = time.monotonic(), True
        if report.position_s > run.playhead.end_s:
            run.playhead.move(report.position_s)
        if report.finite is not None:
            self._states.streams[run.name].finite = report.finite
        if report.usage:
            self._states.streams[run.name].health.add(report.usage)
            self._metrics.count(run.name, report.usage)
        if report.retracts:
            self.gates.channels.withdraw(run.name)
        for profile in report.retracts_for:
            self.gates.channels.withdraw(run.name, profile)
        own = [event for event in report.events if not profile_of(event)]
        self._states.update(run.name, report.status, report.position_s, own)
        for event in report.events:
            if isinstance(event, Verdict | Mute):
                self.gates.viewings.take(run.name, event)
        if report.archive_batch:
            self.on_archive_batch(run.name, report.archive_batch)
        if report.blocked_footage:
            self.on_blocked_footage(run.name, report.blocked_footage)
        self._states.streams[run.name].judged_s = report.judged_s
        run.shed = report.usage.shed if report.usage else 0
        if report.status.status == "ended":
            slot.send(run, StopStream(run.key))
            run.ended = True
