"""One look: what the detectors see that a policy forbids."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from filterd.classify.detector import Detector
from filterd.features.borders import Box
from filterd.picture import Image
from filterd.policy.evidence import CERTAIN
from filterd.policy.ledger import Cause, Rank


class Doubt(Protocol):
    def not_a_person(self, view: Image, box: Box) -> bool: ...


class Inspector:
    """`reasons` maps each forbidden label to its block's reason. Scores below `doubt_from` stand."""

    def __init__(
        self,
        detectors: Sequence[Detector],
        reasons: Mapping[str, str],
        doubt: Doubt | None,
        doubt_from: float,
    ) -> None:
        self.looks = 0
        self._detectors = [
            detector for detector in detectors if not reasons.keys().isdisjoint(detector.labels)
        ]
        self._reasons = reasons
        self._doubt = doubt
        self._doubt_from = doubt_from

    def inspect(self, view: Image) -> Cause | None:
        """The strongest forbidden finding that stands."""
        self.looks += 1
        found = [hit for detector in self._detectors for hit in detector.detect(view, self._reasons)]
        for hit in sorted(found, key=lambda hit: -hit.score):
            doubtable = self._doubt_from <= hit.score < CERTAIN
            if not (doubtable and self._doubt and hit.box and self._doubt.not_a_person(view, hit.box)):
                return Cause(
                    Rank.DETECTOR, self._reasons[hit.label], hit.score, label=hit.label, model=hit.model
                )
        return None
