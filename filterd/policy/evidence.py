"""The one rule that turns the scores of successive looks into blocked spans, whatever the label."""

import math
from dataclasses import dataclass, replace

from filterd.policy.ledger import Cause, Ledger, Span
from filterd.policy.settings import Sensitivity

CERTAIN = 0.75  # blocks on one look, and nothing may overrule it
MARGIN_S = 0.4  # added to both ends of a span, for fades and for frames that the detector missed
REACH_S = 2.1  # the furthest that a span reaches back, and so the longest that video is held
_HINT = 0.1
_FULL_STEP = 0.07  # a score this far above `flag` counts as one whole look
_MOST_AGAINST = 0.5  # so that a label that flickers still adds up
_CLEAN_STRETCH_S = 1.0
_FRAME_S = 0.05  # a picture shown for longer counts as several looks
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Thresholds:
    """A look below `clean` is clean. Those above `flag` add up, and those below take away.

    A sum of `looks` blocks. A shot that is over within `REACH_S` had less chance, so `brief_looks` block it.
    """

    clean: float
    flag: float
    looks: int
    brief_looks: int


THRESHOLDS: dict[Sensitivity, Thresholds] = {
    "low": Thresholds(clean=0.30, flag=0.43, looks=13, brief_looks=6),
    "normal": Thresholds(clean=0.25, flag=0.43, looks=9, brief_looks=3),
    "high": Thresholds(clean=0.15, flag=0.28, looks=3, brief_looks=2),
}


class Evidence:
    """A cumulative sum with hysteresis, over one unbroken run of pictures."""

    def __init__(self, thresholds: Thresholds, ledger: Ledger, start_s: float) -> None:
        self.decided_until = self._shot_s = start_s
        self._thresholds = thresholds
        self._ledger = ledger
        self._latest: Cause | None = None
        self._strongest: Cause | None = None
        self._sum = 0.0
        self._if_brief: Cause | None = None  # what blocks the present shot if it ends soon
        self._span: Span | None = None
        self._clean_since_s = math.inf

    @property
    def hinted(self) -> bool:
        """The latest look saw something, however faintly, and there is no block."""
        return not self.blocking and _score(self._latest) >= _HINT

    @property
    def building(self) -> bool:
        """There were flags, and they are neither a block nor dismissed yet."""
        return self._sum > 0

    @property
    def flagged(self) -> bool:
        """The latest look speaks for a block, and there is none yet."""
        return not self.blocking and _score(self._latest) > self._thresholds.flag

    @property
    def blocking(self) -> bool:
        return self._span is not None

    @property
    def clearing(self) -> bool:
        """Blocked, but the latest look was clean."""
        return self.blocking and _score(self._latest) < self._thresholds.clean

    def look(self, position_s: float, seen: Cause | None) -> None:
        """`seen` is the strongest finding among the policy's labels."""
        self._latest = seen
        if self._span is not None:
            self._follow(self._span, position_s)
            return
        self._add(seen)
        if not self._shot_is_brief(position_s):
            self._if_brief = None
        clean = _score(seen) < self._thresholds.clean and not self.building and not self._if_brief
        reach_s = 0 if self.blocking else MARGIN_S if clean else REACH_S
        self.decided_until = max(self.decided_until, position_s - reach_s)

    def confirm(self, seen: Cause | None) -> bool:
        """Whether a frame from just before a flagged one agrees with it. It never counts against."""
        agrees = _score(seen) > self._thresholds.flag
        if agrees:
            self._add(seen)
        return agrees

    def stayed(self, seconds: float) -> None:
        """The picture of the latest look stayed on screen for this long."""
        if self.flagged and seconds > _FRAME_S:
            self._add(self._latest, looks=seconds / _FRAME_S - 1)

    def new_shot(self, position_s: float, frames_before: int) -> None:
        """The picture has become another. A flag on a shot too short to confirm it in blocks as well."""
        if self._if_brief and self._shot_is_brief(position_s):
            self._block(self._if_brief)
        elif self.flagged and frames_before < self._thresholds.brief_looks:
            self._block(self._strongest)
        self._shot_s, self._if_brief = position_s, None

    def close(self, end_s: float, frames_before: int) -> None:
        """No more looks will come."""
        self.new_shot(end_s, frames_before)
        if self._span is not None:
            self._span.end_s = end_s
        self.decided_until = end_s

    def _shot_is_brief(self, position_s: float) -> bool:
        return position_s <= self._shot_s + REACH_S

    def _add(self, seen: Cause | None, looks: float = 1) -> None:
        step = min(max((_score(seen) - self._thresholds.flag) / _FULL_STEP, -_MOST_AGAINST), 1)
        self._sum = max(0.0, self._sum + step * looks)
        self._strongest = max(self._strongest, seen, key=_score) if self._sum else None
        if _score(seen) >= CERTAIN or self._sum >= self._thresholds.looks - _ROUNDING:
            self._block(self._strongest)
        elif self._sum >= self._thresholds.brief_looks - _ROUNDING:
            self._if_brief = self._strongest

    def _block(self, seen: Cause | None) -> None:
        if seen is not None:
            self._span = self._ledger.block(
                replace(seen, threshold=self._thresholds.flag), self.decided_until
            )
            self._sum, self._strongest, self._if_brief, self._clean_since_s = 0.0, None, None, math.inf

    def _follow(self, span: Span, position_s: float) -> None:
        self._clean_since_s = min(self._clean_since_s, position_s) if self.clearing else math.inf
        self.decided_until = min(position_s, self._clean_since_s + MARGIN_S)
        if position_s - self._clean_since_s >= _CLEAN_STRETCH_S:
            span.end_s, self._span = self.decided_until, None
            self.decided_until = position_s - MARGIN_S


def _score(seen: Cause | None) -> float:
    return seen.score or 0.0 if seen else 0.0
