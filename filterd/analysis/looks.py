"""Decides which frames the detector looks at, and turns what it sees into evidence."""

import math

from filterd.analysis.change import ChangeCheck
from filterd.analysis.costs import Costs
from filterd.analysis.window import Frame
from filterd.policy.evidence import Evidence
from filterd.policy.inspector import Inspector

FLOOR_S = 1.0
_ALERT_S = 0.5
_DENSE_S = 0.2


class Looks:
    """The schedule for one unbroken run of pictures."""

    def __init__(self, inspector: Inspector, evidence: Evidence, costs: Costs) -> None:
        self.evidence = evidence
        self._inspector = inspector
        self._costs = costs
        self._change = ChangeCheck()
        self._looked_s = -math.inf
        self._unseen: Frame | None = None

    def step(self, frame: Frame, alert: bool, optional: bool) -> None:
        """`alert` asks for more looks. Without `optional`, only those that safety needs are taken."""
        waited_s = frame.position_s - self._looked_s
        if self._unseen is None and math.isfinite(waited_s):
            self.evidence.stayed(waited_s)
        with self._costs.of("change"):
            due = self._change.abrupt(frame.thumb) or self._due(waited_s, frame, alert and optional)
        self._unseen = frame
        if due:
            self._look(frame)

    def finish(self, end_s: float) -> None:
        """The last frames must lie between two looks as well."""
        if self._unseen is not None:
            self._look(self._unseen)
        self.evidence.close(end_s)

    def _due(self, waited_s: float, frame: Frame, alert: bool) -> bool:
        if self.evidence.building:
            return True
        if self.evidence.clearing:
            interval_s = _DENSE_S
        elif waited_s >= _DENSE_S and not self.evidence.blocking and self._change.drifted():
            return True
        else:
            interval_s = _ALERT_S if alert else FLOOR_S
        # Look now if the next frame would come too late.
        return waited_s + 0.9 * frame.picture.duration_s > interval_s

    def _look(self, frame: Frame) -> None:
        with self._costs.of("detector"):
            self.evidence.look(frame.position_s, self._inspector.inspect(frame.view))
        self._change.looked()
        self._looked_s, self._unseen = frame.position_s, None
