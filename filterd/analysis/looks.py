"""Decides which frames the detector looks at, and turns what it sees into evidence."""

import math
from collections import deque
from collections.abc import Callable

from filterd.analysis.change import ChangeCheck
from filterd.analysis.costs import Costs
from filterd.analysis.window import Frame
from filterd.policy.evidence import CONFIRMING_LOOKS, Evidence
from filterd.policy.inspector import Inspector
from filterd.policy.ledger import Cause

FLOOR_S = 1.0
_ALERT_S = 0.5
_DENSE_S = 0.2
_HINTED_S = 0.1


class Looks:
    """The schedule for one unbroken run of pictures."""

    def __init__(
        self,
        inspector: Inspector,
        evidence: Evidence,
        costs: Costs,
        looked: Callable[[float, Cause | None], None],
    ) -> None:
        self.evidence = evidence
        self._looked = looked
        self._inspector = inspector
        self._costs = costs
        self._change = ChangeCheck()
        self._looked_s = self._changed_s = -math.inf
        self._unseen: deque[Frame] = deque(maxlen=CONFIRMING_LOOKS)  # the latest frames since the last look
        self._frames_alike = 0

    def step(self, frame: Frame, alert: bool) -> None:
        """`alert` asks for more looks than the floor."""
        waited_s = frame.position_s - self._looked_s
        if not self._unseen and math.isfinite(waited_s):
            self.evidence.stayed(waited_s)
        with self._costs.of("change"):
            abrupt = self._change.abrupt(frame.thumb)
            due = abrupt or self._due(waited_s, frame, alert)
        if abrupt:
            # What comes into view late in a shot would otherwise leave with it, unseen.
            if len(self._unseen) == CONFIRMING_LOOKS and not self.evidence.blocking:
                self._look()
            self._unseen.clear()
            self._changed_s = frame.position_s
        self._frames_alike = 1 if abrupt else self._frames_alike + 1
        self._unseen.append(frame)
        if due:
            self._look()

    def finish(self, end_s: float) -> None:
        """The last frames must lie between two looks as well."""
        if self._unseen:
            self._look()
        self.evidence.close(end_s, confirmable=self._frames_alike >= CONFIRMING_LOOKS)

    def _due(self, waited_s: float, frame: Frame, alert: bool) -> bool:
        if self.evidence.building:
            return True
        if self.evidence.hinted:
            interval_s = _HINTED_S
        elif self.evidence.clearing:
            interval_s = _DENSE_S
        elif waited_s >= _DENSE_S and self._change.drifted():
            return True
        else:
            interval_s = _ALERT_S if alert or self._looked_s == self._changed_s else FLOOR_S
        # Look now if the next frame would come too late.
        return waited_s + 0.9 * frame.picture.duration_s > interval_s

    def _look(self) -> None:
        frame = self._unseen.pop()
        self.evidence.look(frame.position_s, self._inspect(frame))
        while self._unseen and self.evidence.flagged:
            if not self.evidence.confirm(self._inspect(self._unseen.pop())):
                break
        self._unseen.clear()
        self._change.looked()
        self._looked_s = frame.position_s

    def _inspect(self, frame: Frame) -> Cause | None:
        with self._costs.of("detector"):
            seen = self._inspector.inspect(frame.view)
        self._looked(frame.position_s, seen)
        return seen
