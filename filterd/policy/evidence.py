"""The one rule that turns the scores of successive looks into blocked spans, whatever the label."""

import math
from dataclasses import dataclass, replace

from filterd.policy.ledger import Cause, Ledger, Span
from filterd.policy.settings import Sensitivity

CERTAIN = 0.75  # blocks on one look, and nothing may overrule it
MARGIN_S = 0.4  # added to both ends of a span, for fades and for frames that the detector missed
REACH_S = 2.0  # the furthest that a span reaches back, and so the longest that video is held
_CLEAN_STRETCH_S = 1.0
_FRAME_S = 0.05  # a picture shown for longer counts as several looks


@dataclass(frozen=True, slots=True)
class Thresholds:
    """A look below `clean` is clean. What looks score above `flag` adds up, and `enough` of it blocks."""

    clean: float
    flag: float
    enough: float


THRESHOLDS: dict[Sensitivity, Thresholds] = {
    "low": Thresholds(clean=0.30, flag=0.44, enough=0.5),
    "normal": Thresholds(clean=0.25, flag=0.43, enough=0.2),
    "high": Thresholds(clean=0.15, flag=0.30, enough=0.2),
}


class Evidence:
    """A cumulative sum with hysteresis, over one unbroken run of pictures."""

    def __init__(self, thresholds: Thresholds, ledger: Ledger, start_s: float) -> None:
        self.decided_until = start_s
        self.score = 0.0
        self._thresholds = thresholds
        self._ledger = ledger
        self._sum = 0.0
        self._strongest: Cause | None = None
        self._span: Span | None = None
        self._clean_since_s = math.inf

    @property
    def building(self) -> bool:
        """Something was seen, and it is neither blocked nor dismissed yet."""
        return self._span is None and (self._sum > 0 or self.score >= self._thresholds.clean)

    @property
    def blocking(self) -> bool:
        return self._span is not None

    @property
    def clearing(self) -> bool:
        """Blocked, but the latest look was clean."""
        return self._span is not None and self.score < self._thresholds.clean

    def look(self, position_s: float, seen: Cause | None) -> None:
        """`seen` is the strongest finding among the policy's labels."""
        self.score = (seen.score or 0.0) if seen else 0.0
        if self._span is not None:
            self._follow(self._span, position_s)
            return
        if seen and (self._strongest is None or self.score > (self._strongest.score or 0)):
            self._strongest = seen
        self._add(1)
        if self._span is None:
            reach_s = REACH_S if self.building else MARGIN_S
            self.decided_until = max(self.decided_until, position_s - reach_s)

    def stayed(self, seconds: float) -> None:
        """The picture of the latest look stayed on screen for this long."""
        if self._span is None and seconds > _FRAME_S and self.score > self._thresholds.flag:
            self._add(seconds / _FRAME_S - 1)

    def close(self, end_s: float) -> None:
        """No more looks will come. A flag that nothing can confirm or dismiss any more blocks."""
        if self.score >= self._thresholds.flag:
            self._block()
        if self._span is not None:
            self._span.end_s = end_s
        self.decided_until = end_s

    def _add(self, looks: float) -> None:
        # Short of certainty, a flag needs a neighbour to confirm it.
        step = min(self.score - self._thresholds.flag, 0.6 * self._thresholds.enough)
        self._sum = max(0.0, self._sum + step * looks)
        if self.score >= CERTAIN or self._sum >= self._thresholds.enough:
            self._block()
        elif self._sum == 0:
            self._strongest = None

    def _block(self) -> None:
        if self._span is None and self._strongest is not None:
            cause = replace(self._strongest, threshold=self._thresholds.flag)
            self._span = self._ledger.block(cause, self.decided_until)
            self._sum, self._strongest, self._clean_since_s = 0.0, None, math.inf

    def _follow(self, span: Span, position_s: float) -> None:
        if self.score >= self._thresholds.clean:
            self._clean_since_s = math.inf
            self.decided_until = position_s
            return
        self._clean_since_s = min(self._clean_since_s, position_s)
        self.decided_until = min(position_s, self._clean_since_s + MARGIN_S)
        if position_s - self._clean_since_s >= _CLEAN_STRETCH_S:
            span.end_s, self._span = self.decided_until, None
            self.decided_until = position_s - MARGIN_S
