"""Decides which frames the detector looks at, and turns what it sees into evidence."""

import math
from collections import deque
from collections.abc import Callable

from filterd.analysis.change import ChangeCheck
from filterd.analysis.costs import StageCosts
from filterd.analysis.labels import Inspector
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import ScoreSum
from filterd.policy.ledger import Cause

FLOOR_S = 1.0
_ALERT_S = 0.5
_DENSE_S = 0.2
_HINTED_S = 0.1
_WARY_S = 1.0  # how long looks stay dense after a hint
_DRIFT_EVERY_S = 0.1  # or sooner, so that nothing shown for this long falls between two checks
_NEIGHBOURS = 3


class LookScheduler:
    """The schedule for one unbroken run of pictures."""

    def __init__(
        self,
        inspector: Inspector,
        evidence: ScoreSum,
        costs: StageCosts,
        looked: Callable[[float, Cause | None], None],
    ) -> None:
        self.evidence = evidence
        self._looked = looked
        self._inspector = inspector
        self._costs = costs
        self._change = ChangeCheck()
        self._looked_s = self._cut_s = self._compare_at_s = self._wary_until_s = -math.inf
        self._unseen: deque[Frame] = deque(maxlen=_NEIGHBOURS)  # the latest frames since the last look
        self._shot_frames = 0

    def step(self, frame: Frame, alert: bool) -> None:
        """`alert` asks for more looks than the floor."""
        waited_s = frame.position_s - self._looked_s
        if not self._unseen and math.isfinite(waited_s):
            self.evidence.stayed(waited_s)
        with self._costs.of("change"):
            abrupt = self._change.abrupt(frame.thumb)
            drifted = not abrupt and self._drifted(frame)
        if abrupt:
            # What comes into view late in a shot would otherwise leave with it, unseen.
            if len(self._unseen) == _NEIGHBOURS and not self.evidence.blocking:
                self._look()
            self._cut_s = frame.position_s
        if abrupt or drifted:
            self.evidence.new_shot(frame.position_s, self._shot_frames)
            self._shot_frames = 0
        self._shot_frames += 1
        self._unseen.append(frame)
        # Look now if the next frame would come too late.
        if abrupt or drifted or waited_s + 0.9 * frame.picture.duration_s > self._interval_s(alert):
            self._look()
            # Dense looks would each see too little change to notice a fade.
            if abrupt or drifted or not self.evidence.hinted:
                self._change.mark()
                self._compare_at_s = frame.position_s + _DENSE_S

    def finish(self, end_s: float) -> None:
        """The last frames must lie between two looks as well."""
        if self._unseen:
            self._look()
        self.evidence.close(end_s, self._shot_frames)

    def _drifted(self, frame: Frame) -> bool:
        if frame.position_s < self._compare_at_s:
            return False
        self._compare_at_s = frame.position_s + _DRIFT_EVERY_S - 0.9 * frame.picture.duration_s
        return self._change.drifted()

    def _interval_s(self, alert: bool) -> float:
        if self.evidence.building:
            return 0.0
        if self.evidence.hinted:
            return _HINTED_S
        if self.evidence.clearing or self._looked_s < self._wary_until_s:
            return _DENSE_S
        return _ALERT_S if alert or self._looked_s == self._cut_s else FLOOR_S

    def _look(self) -> None:
        frame = self._unseen.pop()
        self.evidence.look(frame.position_s, self._inspect(frame))
        while self._unseen and self.evidence.flagged:
            if not self.evidence.confirm(self._inspect(self._unseen.pop())):
                break
        self._unseen.clear()
        self._looked_s = frame.position_s
        if self.evidence.hinted:
            self._wary_until_s = frame.position_s + _WARY_S
        elif self.evidence.blocking:
            self._wary_until_s = -math.inf

    def _inspect(self, frame: Frame) -> Cause | None:
        with self._costs.of("detector"):
            seen = self._inspector.inspect(frame.view)
        self._looked(frame.position_s, seen)
        return seen
