"""One look: what the detectors see that a policy forbids."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from filterd.analysis.score_sum import CERTAIN
from filterd.core.picture import Box, Image
from filterd.inference.detector import Detection, Detector
from filterd.policy.ledger import NOT_JUDGED, Cause, Rank, gravest


class Doubt(Protocol):
    def not_a_person(self, view: Image, box: Box) -> bool: ...


class Inspector:
    """`reasons` maps each forbidden label to its block's reason. Scores below `flag` are never doubted."""

    def __init__(
        self,
        detectors: Sequence[Detector],
        reasons: Mapping[str, str],
        doubt: Doubt | None,
        flag: float,
    ) -> None:
        self.looks = 0
        self._detectors = [
            detector for detector in detectors if not reasons.keys().isdisjoint(detector.labels)
        ]
        self._reasons = reasons
        self._doubt = doubt
        self._flag = flag
        self._categories = {label: kind for each in detectors for label, kind in each.labels.items()}

    def inspect(self, view: Image) -> Cause | None:
        """The strongest forbidden finding that stands, under the gravest reason that is flagged."""
        self.looks += 1
        found = [hit for detector in self._detectors for hit in detector.detect(view, self._reasons)]
        if failed := next((hit for hit in found if not math.isfinite(hit.score)), None):
            return replace(NOT_JUDGED, model=failed.model)
        seen: Cause | None = None
        for hit in sorted(found, key=lambda hit: -hit.score):
            reason, category = self._reasons[hit.label], self._categories[hit.label]
            cause = Cause(Rank.DETECTOR, reason, hit.score, None, hit.label, hit.model, category)
            matters = seen is None or (hit.score > self._flag and cause.precedence < seen.precedence)
            if matters and not self._doubts(view, hit):
                seen = gravest([seen or cause, cause])
        return seen

    def _doubts(self, view: Image, hit: Detection) -> bool:
        doubtable = self._flag <= hit.score < CERTAIN
        return bool(doubtable and self._doubt and hit.box and self._doubt.not_a_person(view, hit.box))
