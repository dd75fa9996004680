"""One look: the detectors run once on a picture, and each interest gets its strongest finding."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

from filterd.analysis.observations import Finding, Interest, Rank, gravest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import CERTAIN, THRESHOLDS
from filterd.core.picture import Box
from filterd.inference.detector import Detection, Detector
from filterd.inference.person_check import PersonCheck


class Inspector:
    """The detectors and the person check, as all streams of a process share them."""

    def __init__(self, detectors: Sequence[Detector], person_check: PersonCheck | None) -> None:
        self.labels = {label: category for each in detectors for label, category in each.labels.items()}
        self._detectors = detectors
        self._person_check = person_check

    def inspect(self, frame: Frame, interests: Sequence[Interest]) -> dict[Interest, Finding | None]:
        """Looks at one frame for all the interests at once."""
        wanted = {label for interest in interests for label in interest.labels}
        detectors = (each for each in self._detectors if not wanted.isdisjoint(each.labels))
        hits = [hit for detector in detectors for hit in detector.detect(frame.view, wanted, frame.memo)]
        harmless = cache(partial(self._shows_no_person, frame))
        return {interest: self._strongest(hits, interest, harmless) for interest in interests}

    def _strongest(
        self, hits: list[Detection], interest: Interest, harmless: Callable[[Box], bool]
    ) -> Finding | None:
        """Returns the highest score that stands, under the gravest label that is flagged."""
        hits = [hit for hit in hits if hit.label in interest.labels]
        if failed := next((hit for hit in hits if not math.isfinite(hit.score)), None):
            return Finding(Rank.UNJUDGED, model=failed.model)
        flag = THRESHOLDS[interest.sensitivity].flag
        seen: Finding | None = None
        for hit in sorted(hits, key=lambda hit: -hit.score):
            finding = Finding(Rank.DETECTOR, hit.label, hit.score, None, hit.model, self.labels[hit.label])
            matters = seen is None or (hit.score > flag and finding.precedence < seen.precedence)
            if matters and not (flag <= hit.score < CERTAIN and hit.box and harmless(hit.box)):
                seen = gravest([seen or finding, finding])
        return seen

    def _shows_no_person(self, frame: Frame, box: Box) -> bool:
        return bool(self._person_check and self._person_check.not_a_person(frame.view, box))
