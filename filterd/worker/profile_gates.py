"""A judge and a gate for each profile that watches a stream. They share its decoding and its looks."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from filterd.core.errors import FilterdError
from filterd.engine.analyzer import Analyzer
from filterd.gate.gate import ALLOW
from filterd.policy.judge import Judge
from filterd.policy.policy import Policy
from filterd.worker.messages import GateControl, GateOutput, ProfileViewing, StartStream
from filterd.worker.stream_gate import StreamGate

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Watcher:
    """A profile that watches. Without a judge, its policy cannot be carried out and it gets no video."""

    asked: ProfileViewing
    judge: Judge | None = None
    gate: StreamGate | None = None


class ProfileGates:
    """Keeps a stream's judges and gates in step with the profiles that watch it."""

    def __init__(
        self,
        start: StartStream,
        analyzer: Analyzer,
        send: Callable[[GateOutput], None],
        gate_control: Callable[[], GateControl],
        compile_policy: Callable[[str], Policy],
    ) -> None:
        self._start, self._analyzer, self._send = start, analyzer, send
        self._gate_control, self._compile_policy = gate_control, compile_policy
        self._followed: tuple[ProfileViewing, ...] = ()
        self._watchers: dict[str, _Watcher] = {}

    @property
    def gates(self) -> list[StreamGate]:
        return [watcher.gate for watcher in self._watchers.values() if watcher.gate]

    def follow(self) -> None:
        """Takes up the latest gate control. Call it before the analyzer is fed."""
        if (asked := self._gate_control().profiles) is self._followed:
            return
        self._followed = asked
        for profile in self._watchers.keys() - {each.profile for each in asked}:
            self._dismiss(self._watchers.pop(profile))
        for each in asked:
            known = self._watchers.get(each.profile)
            watcher = self._watchers.setdefault(each.profile, _Watcher(each))
            before, watcher.asked = watcher.asked, each
            if not known or (before.policy, before.meaning) != (each.policy, each.meaning):
                self._judge_by_its_policy(watcher)

    def _judge_by_its_policy(self, watcher: _Watcher) -> None:
        try:
            policy = self._compile_policy(watcher.asked.policy)
        except FilterdError as error:
            log.error("the profile %s gets no video: %s", watcher.asked.profile, error)
            return self._dismiss(watcher)
        if watcher.judge and watcher.gate:
            return watcher.judge.change_policy(policy, watcher.gate.held_s)
        watcher.judge = self._analyzer.add_judge(policy, watcher.asked.profile)
        watcher.gate = StreamGate(
            self._start, self._analyzer, self._send, lambda: self._control_of(watcher), watcher.judge
        )

    def _control_of(self, watcher: _Watcher) -> GateControl:
        stream = self._gate_control().override
        blocks = stream if stream != ALLOW else None
        return GateControl(watcher.asked.viewing, blocks or watcher.asked.refusal or stream)

    def _dismiss(self, watcher: _Watcher) -> None:
        if watcher.judge:
            self._analyzer.judges.remove(watcher.judge)
        watcher.judge = watcher.gate = None
