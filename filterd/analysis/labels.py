"""The detectors' labels as evidence: chosen frames are looked at, and their scores are summed."""

from collections.abc import Mapping
from functools import partial

from filterd.analysis.evidence import SHED_OPTIONAL_LOOKS, Evidence, EvidenceKind, StreamContext
from filterd.analysis.inspector import Inspector
from filterd.analysis.look_scheduler import LookScheduler
from filterd.analysis.observations import Finding, Interest, Observation, gravest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import REACH_S, ScoreSum
from filterd.features.skin.regions import skin_share

_ALERT_SKIN_SHARE = 0.5


class LabelEvidence(Evidence):
    """Observes the detectors' labels, with one schedule of looks and a sum for each interest."""

    _newest: Frame

    def __init__(self, inspector: Inspector, context: StreamContext) -> None:
        self._inspector, self._context = inspector, context
        self._scheduler = LookScheduler(self._inspect, context.costs)
        self._sums: dict[Interest, ScoreSum] = {}
        self._observations: list[Observation] = []

    def step(self, frame: Frame) -> list[Observation]:
        self._newest = frame
        if self._sums.keys() != set(self.interests):
            self._sums = {
                interest: self._sums.get(interest) or ScoreSum(interest, frame.position_s, self._observations)
                for interest in self.interests
            }
            self._scheduler.serve(list(self._sums.values()))
        self._scheduler.step(frame, self._alert(frame))
        return self._take_observations()

    def finish(self, end_s: float) -> list[Observation]:
        self._scheduler.finish(end_s)
        self._scheduler, self._sums = LookScheduler(self._inspect, self._context.costs), {}
        return self._take_observations()

    def decided_until(self, interest: Interest) -> float:
        return self._sums[interest].decided_until

    def _alert(self, frame: Frame) -> bool:
        """Returns whether skin or other evidence asks for more looks. Nothing takes any away."""
        context = self._context
        if context.shed >= SHED_OPTIONAL_LOOKS:
            return False
        return frame.position_s < context.alert_until_s or skin_share(frame.latest_sample) > _ALERT_SKIN_SHARE

    def _inspect(self, frame: Frame) -> Mapping[Interest, Finding | None]:
        self._context.looks += 1
        with self._context.costs.of("detector"):
            found = self._inspector.inspect(frame, self.interests)
        seen = [finding for finding in found.values() if finding]
        self._context.on_look(frame.position_s, gravest(seen) if seen else None, self._newest.latest_sample)
        return found

    def _take_observations(self) -> list[Observation]:
        taken = self._observations.copy()
        self._observations.clear()
        return taken


def label_kind(inspector: Inspector) -> EvidenceKind:
    """Returns the kind of evidence whose labels are those of the detectors."""
    return EvidenceKind("detector", inspector.labels, REACH_S, partial(LabelEvidence, inspector), always=True)
