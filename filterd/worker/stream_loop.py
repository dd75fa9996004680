"""One stream's loop: take from the inbox, decode, judge, gate, report. It alone touches the analyzer."""

import math
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime

import av

from filterd.analysis.pardons import Pardons
from filterd.archive.recorder import ShotRecorder
from filterd.core.errors import FilterdError, SourceError
from filterd.core.events import UNJUDGED, Event, Status, Verdict
from filterd.engine.analyzer import Analyzer
from filterd.inference.requests import IS_BACKLOG
from filterd.ingest.source import Chunk, Source
from filterd.policy.policy import Policy
from filterd.review.recorder import BlockRecorder
from filterd.state.usage import SHED_STREAM, StreamUsage
from filterd.worker.inbox import Arrival, Inbox, Playhead, StatusNotice
from filterd.worker.messages import (
    REPORT_S,
    GateControl,
    PolicyRefused,
    StartStream,
    StreamReport,
    WorkerMessage,
)
from filterd.worker.profile_gates import ProfileGates
from filterd.worker.sound_aligner import SoundAligner
from filterd.worker.stream_gate import StreamGate

STALL_S = 2.0
MAX_LAG_S = 2.0
_CAUGHT_UP_S = 0.3
_DAMAGED_S = 1.0
_LIVE = Status("live")
_DAMAGED = Status("stalled", "the video is damaged; waiting for a key frame")
_OVERLOADED = Status("stalled", "overloaded: video is left unjudged to keep up")


class StreamLoop:
    """One stream's loop, which runs on a thread of its own.

    Other threads may fill `inbox` and `next_policy`, set `shed`, `stopping` and `source_hangs`, and call
    `take_lag_s` and `set_pardons`. `profile_policy` compiles the policy of a profile that watches.
    `held_s` is the longest delay of a gate that somebody watches.
    """

    def __init__(
        self,
        start: StartStream,
        analyzer: Analyzer,
        send: Callable[[WorkerMessage], None],
        gate_control: Callable[[], GateControl] = GateControl,
        recorder: ShotRecorder | None = None,
        profile_policy: Callable[[str], Policy] | None = None,
        block_recorder: BlockRecorder | None = None,
    ) -> None:
        self.key = start.key
        self.priority = start.settings.priority
        self.inbox = Inbox()
        self.playhead = Playhead(start.start_s)
        self.status = Status("connecting")
        self.shed = 0
        self.held_s = 0.0
        self.stopping = False
        self.next_policy: deque[Callable[[], Policy]] = deque(maxlen=1)
        self.source_hangs: Callable[[], bool] = bool
        self._settings, self._analyzer = start.settings, analyzer
        self._send = send
        self._recorder, self._block_recorder = recorder, block_recorder
        self._gate = StreamGate(start, analyzer, send, gate_control)
        self._profiles = profile_policy and ProfileGates(start, analyzer, send, gate_control, profile_policy)
        self._aligner = SoundAligner()
        self._events: list[Event] = []
        self._usage = StreamUsage()
        self._reported: Status | None = None
        self._report_at_s = 0.0
        self._stall_at_s = math.inf
        self._least_lag_s = math.inf
        self._skipping = False
        self._finite: bool | None = None

    def run(self) -> None:
        try:
            while not self.stopping:
                item = self.inbox.take(REPORT_S / 2)
                if self.next_policy:
                    self._change_policy(self.next_policy.pop())
                match item:
                    case Arrival():
                        self._on_arrival(item)
                    case StatusNotice():
                        self._on_notice(item)
                self._check_for_stall()
                self._report()
        finally:
            self.inbox.closed.set()

    @property
    def _gates(self) -> list[StreamGate]:
        return [self._gate, *self._profiles.gates] if self._profiles else [self._gate]

    def take_lag_s(self) -> float:
        """Returns the least lag since the last call. A burst does not raise it; a standing queue does."""
        lag_s, self._least_lag_s = self._least_lag_s, math.inf
        return lag_s if lag_s < math.inf else 0.0

    def set_pardons(self, pardons: Pardons) -> None:
        self._analyzer.context.pardons.pardons = pardons

    def _change_policy(self, compile_policy: Callable[[], Policy]) -> None:
        try:
            policy = compile_policy()
            self._settings.delay_for(policy.delay_s)
        except FilterdError:
            self._send(PolicyRefused(self.key))
        else:
            self._analyzer.judge.change_policy(policy, max(gate.held_s for gate in self._gates))

    def _on_arrival(self, arrival: Arrival) -> None:
        self._finite = isinstance(source := arrival.connection, Source) and source.demuxer.finite
        self._wait_for(arrival)
        IS_BACKLOG.set(arrival.is_backlog)
        if not self._admits(arrival):
            self._usage.dropped += arrival.is_video
            return
        if isinstance(arrival.payload, av.AudioFrame):
            if (position_s := self._aligner.place(arrival)) is not None:
                hearing = self._analyzer.feed_sound(arrival.payload, position_s)
                for gate in self._gates:
                    gate.feed_sound(arrival, position_s, hearing)
            return
        try:
            with self._analyzer.context.costs.of("decode"):
                chunks = arrival.connection.decode(arrival.payload)
        except SourceError as error:
            self._interrupt(Status("stalled", str(error)))
            return
        if self._profiles:
            self._profiles.follow()
        for chunk in chunks:
            self._judge(chunk)
            if chunk.pictures:
                self._aligner.note_picture(arrival, chunk.pictures[-1].position_s)
            for gate in self._gates:
                gate.feed(arrival, chunk)
        self.held_s = max(gate.held_s for gate in self._gates)
        if arrival.is_video and self.status.status in ("connecting", "offline"):
            self.status = Status("connecting", "waiting for a key frame")

    def _judge(self, chunk: Chunk) -> None:
        self._analyzer.context.shed = self.shed
        self._keep_events(self._analyzer.feed_chunk(chunk, datetime.now(UTC)))
        self._usage.dropped += chunk.lost
        self._usage.frames += len(chunk.pictures)
        if chunk.pictures:
            picture = chunk.pictures[-1]
            self.playhead.move(picture.position_s + picture.duration_s)
            self._stall_at_s = self.playhead.moved_s + max(STALL_S, 3 * picture.duration_s)
            self.status = _LIVE
            if self._block_recorder:
                self._block_recorder.see(picture)
        elif chunk.lost and self.status != _DAMAGED and time.monotonic() > self.playhead.moved_s + _DAMAGED_S:
            self._interrupt(_DAMAGED)

    def _wait_for(self, arrival: Arrival) -> None:
        while (early_s := min(arrival.due_s - time.monotonic(), REPORT_S)) > 0 and not self.stopping:
            time.sleep(early_s)
            if arrival.is_video:
                self._stall_at_s += early_s
            self._report()

    def _admits(self, arrival: Arrival) -> bool:
        """Bounds the lag: past the limit, video is dropped undecoded up to a key frame that is on time."""
        lag_s = self._usage.lag_s = time.monotonic() - arrival.due_s
        self._least_lag_s = min(self._least_lag_s, lag_s)
        given_up = self.shed >= SHED_STREAM
        if not self._skipping and (given_up or lag_s > MAX_LAG_S or arrival.after_overflow):
            self._skipping = True
            self._interrupt(_OVERLOADED)
        if self._skipping and not given_up and arrival.is_key and lag_s < _CAUGHT_UP_S:
            self._skipping = False
            arrival.connection.skip()
        return not self._skipping

    def _on_notice(self, notice: StatusNotice) -> None:
        if notice.status:
            self._skipping = False
            self._usage.lag_s = 0.0
            self._usage.reconnects += notice.status.status == "offline"
            if notice.status.status == "ended":
                self._events += self._analyzer.finish()
            self._interrupt(notice.status)
        notice.taken.set()

    def _check_for_stall(self) -> None:
        if time.monotonic() > self._stall_at_s:
            self._interrupt(Status("stalled", "no pictures are arriving"))

    def _interrupt(self, status: Status) -> None:
        self._keep_events(self._analyzer.interrupt())
        for gate in self._gates:
            gate.interrupt()
        self._stall_at_s = math.inf
        self.status = status

    def _keep_events(self, events: list[Event]) -> None:
        """Keeps events for the next report, but for an `allow` that a loss of pictures ends at once."""
        allow = None
        for event in events:
            if isinstance(event, Verdict) and not event.profile:
                if allow and event.reason == UNJUDGED:
                    self._events.remove(allow)
                allow = event if event.verdict == "allow" else None
            self._events.append(event)

    def _report(self) -> None:
        now_s = time.monotonic()
        if not self._events and self.status == self._reported and now_s < self._report_at_s:
            return
        if not self._events and self.source_hangs():
            return  # the supervisor replaces a worker that falls silent
        usage, self._usage = self._usage, StreamUsage(lag_s=self._usage.lag_s)
        usage.shed = self.shed
        context, judge = self._analyzer.context, self._analyzer.judge
        usage.looks, context.looks = context.looks, 0
        usage.closer_looks, context.closer_looks = context.closer_looks, 0
        usage.person_checks = dict(context.person_checks)
        context.person_checks.clear()
        usage.stage_s = dict(context.costs.seconds)
        context.costs.seconds.clear()
        archive_batch = self._recorder.take(self._events) if self._recorder else None
        retracts = judge.retracted
        retracts_for = tuple(
            each.profile for each in self._analyzer.judges if each.profile and each.retracted
        )
        for each in self._analyzer.judges:
            each.retracted = False
        self._send(
            StreamReport(
                self.key,
                self.status,
                self.playhead.end_s,
                tuple(self._events),
                usage,
                archive_batch,
                judge.judged_until,
                self._finite,
                retracts,
                retracts_for,
                self._block_recorder.take(self._events, self.playhead.end_s)
                if self._block_recorder
                else None,
            )
        )
        self._events.clear()
        self._reported, self._report_at_s = self.status, now_s + REPORT_S
