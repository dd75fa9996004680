"""The detectors' labels as evidence: chosen frames are looked at, and their scores are summed."""

import math
from dataclasses import replace
from functools import partial

from filterd.analysis.checked_sum import CheckedSum, Sighting
from filterd.analysis.closer_looks import CloserLooks, credible
from filterd.analysis.evidence import SHED_OPTIONAL_LOOKS, Evidence, EvidenceKind, StreamContext
from filterd.analysis.flag_checks import Ask, FlagChecks, doubtful_flag, stands_alone
from filterd.analysis.inspector import Inspector
from filterd.analysis.look_scheduler import LookScheduler
from filterd.analysis.observations import Finding, Interest, Observation, gravest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import REACH_S, THRESHOLDS, ScoreSum, score_of
from filterd.features.skin.regions import skin_share
from filterd.inference.detector import Detection

DETECTOR = "detector"
_ALERT_SKIN_SHARE = 0.5


class LabelEvidence(Evidence):
    """Observes the detectors' labels, with one schedule of looks and a sum for each interest."""

    _newest: Frame
    _sums: dict[Interest, CheckedSum]
    _checks: FlagChecks | None
    _scheduler: LookScheduler

    def __init__(self, inspector: Inspector, ask: Ask | None, context: StreamContext) -> None:
        self._inspector, self._ask, self._context = inspector, ask, context
        self._observations: list[Observation] = []
        self._start_run()

    def step(self, frame: Frame) -> list[Observation]:
        self._newest = frame
        if self._sums.keys() != set(self.interests):
            self._sums = {each: self._sums.get(each) or self._new_sum(each) for each in self.interests}
            self._scheduler.serve(list(self._sums.values()))
        if self._checks:
            self._checks.collect(frame.position_s)
        self._scheduler.step(frame, self._alert(frame))
        return self._take_observations()

    def finish(self, end_s: float) -> list[Observation]:
        if self._checks:
            self._checks.collect(end_s)
        self._scheduler.finish(end_s)
        if self._checks:
            self._checks.collect(math.inf)
        self._start_run()
        return self._take_observations()

    def decided_until(self, interest: Interest) -> float:
        return self._sums[interest].decided_until

    def _start_run(self) -> None:
        self._sums = {}
        self._checks = FlagChecks(self._ask, self._context.person_checks) if self._ask else None
        self._closer = CloserLooks(self._inspector, self._context)
        on_new_shot = self._checks.new_shot if self._checks else lambda: None
        self._scheduler = LookScheduler(self._look, self._closer, on_new_shot, self._context.costs)

    def _new_sum(self, interest: Interest) -> CheckedSum:
        return CheckedSum(ScoreSum(interest, self._newest.position_s, self._observations))

    def _alert(self, frame: Frame) -> bool:
        """Returns whether skin or other evidence asks for more looks. Nothing takes any away."""
        context = self._context
        if context.shed >= SHED_OPTIONAL_LOOKS:
            return False
        return frame.position_s < context.alert_until_s or skin_share(frame.latest_sample) > _ALERT_SKIN_SHARE

    def _look(self, frame: Frame, closer_hits: list[Detection]) -> dict[Interest, Sighting]:
        self._context.looks += 1
        with self._context.costs.of("detector"):
            hits = self._inspector.detect(frame, {label for each in self.interests for label in each.labels})
        if frame is self._newest:
            self._closer.take_hints(frame.picture, hits)
        sightings = {each: self._sighting(frame, each, hits, closer_hits) for each in self.interests}
        seen = [each.finding for each in sightings.values() if each.finding]
        self._context.on_look(frame.position_s, gravest(seen) if seen else None, self._newest.latest_sample)
        return sightings

    def _sighting(
        self, frame: Frame, interest: Interest, hits: list[Detection], closer_hits: list[Detection]
    ) -> Sighting:
        inspector, thresholds = self._inspector, THRESHOLDS[interest.sensitivity]
        own_hits = [hit for hit in hits if hit.label in interest.labels]
        witnesses = [hit for hit in closer_hits if not hit.score < thresholds.clean]
        closer_hits = credible(frame.picture, witnesses, own_hits)
        finding = self._strongest(hits, closer_hits, interest)
        if finding and score_of(finding) >= thresholds.clean and (lifted := self._lifted_labels(frame)):
            hits, closer_hits = _without(lifted, hits), _without(lifted, closer_hits)
            pardoned, finding = finding, self._strongest(hits, closer_hits, interest)
            if score_of(finding) < thresholds.clean and not self._sums[interest].blocking:
                # The video stays held, in case it turns out only to resemble what was pardoned.
                return Sighting(replace(pardoned, score=thresholds.clean))
        if score_of(finding) > thresholds.flag:
            flags = (hit for hit in hits + closer_hits if hit.label in interest.labels and hit.score > 0)
            if strongest := max(flags, key=lambda hit: hit.score, default=None):
                self._context.on_flag(frame, strongest)
        if not self._checks or self._sums[interest].blocking:
            return Sighting(finding)
        with self._context.costs.of("person_check"):
            flag = doubtful_flag(hits + closer_hits, interest, inspector)
            if flag and flag.box:
                trunk = inspector.detect(frame, inspector.trunk_labels) + witnesses
                if stands_alone(flag, trunk, inspector):
                    return Sighting(finding, self._checks.check(frame, flag.box))
        return Sighting(finding)

    def _strongest(
        self, hits: list[Detection], closer_hits: list[Detection], interest: Interest
    ) -> Finding | None:
        finding = self._inspector.strongest(hits, interest)
        if not closer_hits:
            return finding
        small = score_of(finding) <= THRESHOLDS[interest.sensitivity].flag
        finding = self._inspector.strongest(hits + closer_hits, interest)
        return finding and replace(finding, small=small)

    def _lifted_labels(self, frame: Frame) -> set[str]:
        words = self._context.pardons.lifted_at(frame.position_s)
        return {
            label for label, category in self._inspector.labels.items() if label in words or category in words
        }

    def _take_observations(self) -> list[Observation]:
        taken = self._observations.copy()
        self._observations.clear()
        return taken


def _without(labels: set[str], hits: list[Detection]) -> list[Detection]:
    return [hit for hit in hits if hit.label not in labels or not math.isfinite(hit.score)]


def label_kind(inspector: Inspector, ask: Ask | None = None) -> EvidenceKind:
    """Returns the kind of evidence whose labels are those of the detectors. `ask` is the person check."""
    return EvidenceKind(
        DETECTOR, inspector.labels, REACH_S, partial(LabelEvidence, inspector, ask), always=True
    )
