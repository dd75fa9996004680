"""The one rule that turns the scores of successive looks into observations, whatever the label."""

import math
from dataclasses import dataclass, replace

from filterd.analysis.observations import Finding, Interest, Observation, Sensitivity, gravest

CERTAIN = 0.75  # blocks on one look, and nothing may overrule it
MARGIN_S = 0.4  # added to both ends of a span, for fades and for frames that the detector missed
REACH_S = 2.1  # the furthest that a span reaches back, and so the longest that video is held
_EARLY_S = 2.0
_HINT = 0.1
_FULL_STEP = 0.07  # a score this far above `flag` counts as one whole look
_MOST_AGAINST = 0.5  # so that a label that flickers still adds up
_CLEAN_STRETCH_S = 1.0
_FRAME_S = 0.05  # a picture shown for longer counts as several looks
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The levels of one sensitivity.

    A look below `clean` is clean. Those above `flag` add up, and those below take away.
    A sum of `looks` blocks. A new shot may be over before that, so `early_looks` block it.
    """

    clean: float
    flag: float
    looks: int
    early_looks: int


THRESHOLDS: dict[Sensitivity, Thresholds] = {
    "low": Thresholds(clean=0.30, flag=0.43, looks=13, early_looks=6),
    "normal": Thresholds(clean=0.25, flag=0.43, looks=9, early_looks=3),
    "high": Thresholds(clean=0.15, flag=0.28, looks=3, early_looks=2),
}


@dataclass(slots=True)
class _Opening:
    """What has been seen since a cut: the lowest score of any look, and a flag if there was one."""

    cut_s: float
    lowest: float = 1.0
    flag: Finding | None = None


class ScoreSum:
    """A cumulative sum with hysteresis, of the scores of one interest over one unbroken run of pictures.

    It is `blocking` while its observation lasts. Each change of that observation is added to `observations`.
    A block reaches back to the last clean look, and early in a shot to the cut. If only a closer look saw
    its cause, it reaches back to the last clean sweep too.
    """

    def __init__(self, interest: Interest, start_s: float, observations: list[Observation]) -> None:
        self.interest = interest
        self.decided_until = self._clean_until_s = self._shot_s = self._start_s = start_s
        self._opening = _Opening(start_s)
        self._thresholds = THRESHOLDS[interest.sensitivity]
        self._observations = observations
        self._latest: Finding | None = None
        self._strongest: Finding | None = None
        self._sum = 0.0
        self._early = True
        self._began_small = False
        self._lasting: Observation | None = None
        self._clean_since_s = math.inf

    @property
    def hinted(self) -> bool:
        """Whether the latest look saw something, however faintly, and there is no block."""
        return not self.blocking and score_of(self._latest) >= _HINT

    @property
    def building(self) -> bool:
        """Whether there were flags that are neither a block nor dismissed yet."""
        return self._sum > 0

    @property
    def flagged(self) -> bool:
        """Whether the latest look speaks for a block, and there is none yet."""
        return not self.blocking and score_of(self._latest) > self._thresholds.flag

    @property
    def blocking(self) -> bool:
        return self._lasting is not None

    @property
    def clearing(self) -> bool:
        """Whether there is a block although the latest look was clean."""
        return self.blocking and score_of(self._latest) < self._thresholds.clean

    def look(self, position_s: float, seen: Finding | None, swept_s: float = math.inf) -> None:
        """Takes a look's strongest finding among the interest's labels, and the latest sweep's position."""
        self._latest = seen
        self._opening.lowest = min(self._opening.lowest, score_of(seen))
        if self._opening.cut_s == self._start_s and self._opening.lowest < _HINT:
            self._opening.cut_s = -math.inf  # a stream is mostly joined in the middle of a shot
        if self._lasting is not None:
            self._follow(self._lasting, position_s, swept_s)
            return
        self._early = position_s <= self._shot_s + _EARLY_S
        self._add(seen)
        if self.blocking:
            self.decided_until = max(self.decided_until, position_s)
        elif score_of(seen) < self._thresholds.clean and not self.building:
            self._clean_at(position_s, swept_s)
        self.keep_up(position_s)

    def keep_up(self, position_s: float) -> None:
        """Lets go of the video that lies too far behind this position for any block to reach it.

        A shot that was flagged and never clean is blocked just before its first frame would be let go.
        """
        opening = self._opening
        last_chance = self._holds_cut and opening.cut_s < position_s - REACH_S and not self.blocking
        if last_chance and opening.flag and opening.lowest >= self._thresholds.clean:
            self._strongest = self._strongest or opening.flag
            self._block()
        self.decided_until = max(self.decided_until, position_s - REACH_S)

    def confirm(self, seen: Finding | None) -> bool:
        """Takes a frame from just before a flagged one, and returns whether it agrees. It can only add."""
        agrees = score_of(seen) > self._thresholds.flag
        if agrees and not self.blocking:
            self._add(seen)
        return agrees

    def stayed(self, seconds: float) -> None:
        """Notes that the picture of the latest look stayed on screen for this long."""
        if self.flagged and seconds > _FRAME_S:
            self._add(self._latest, looks=seconds / _FRAME_S - 1)

    def new_shot(self, position_s: float, frames_before: int, cut: bool = True) -> None:
        """Notes that the picture, or without a `cut` a part of it, has become another.

        A flag blocks if its shot was too short to confirm it.
        """
        if self.flagged and frames_before < self._thresholds.early_looks:
            self._block()
        self._shot_s = position_s
        if cut or self._opening.lowest < _HINT or not self._holds_cut:
            self._opening = _Opening(position_s)

    def close(self, end_s: float, frames_before: int) -> None:
        """Ends the run, as no more looks will come."""
        self.new_shot(end_s, frames_before)
        if self._lasting is not None:
            self._observe(replace(self._lasting, end_s=end_s))
        self.decided_until = end_s

    def _add(self, seen: Finding | None, looks: float = 1) -> None:
        step = min(max((score_of(seen) - self._thresholds.flag) / _FULL_STEP, -_MOST_AGAINST), 1)
        self._sum = max(0.0, self._sum + step * looks)
        if seen and step > 0:
            self._began_small = self._began_small if self._strongest else seen.small
            self._opening.flag = self._strongest = gravest([self._strongest or seen, seen])
        elif not self._sum:
            self._strongest = None
        enough = self._thresholds.early_looks if self._early else self._thresholds.looks
        if score_of(seen) >= CERTAIN or self._sum >= enough - _ROUNDING:
            self._block()

    def _clean_at(self, position_s: float, swept_s: float) -> None:
        self._clean_until_s = position_s - MARGIN_S
        self.decided_until = max(self.decided_until, min(self._reach_s, swept_s - MARGIN_S))

    @property
    def _reach_s(self) -> float:
        """How far a block reaches back, unless its cause is small."""
        return min(self._clean_until_s, self._opening.cut_s if self._holds_cut else math.inf)

    @property
    def _holds_cut(self) -> bool:
        return self._opening.cut_s >= self.decided_until

    def _block(self) -> None:
        if self._strongest is not None:
            finding = replace(self._strongest, threshold=self._thresholds.flag)
            start_s = max(self.decided_until, -math.inf if self._began_small else self._reach_s)
            self._observe(Observation(self.interest, finding, start_s))
            self._sum, self._strongest, self._clean_since_s = 0.0, None, math.inf

    def _follow(self, lasting: Observation, position_s: float, swept_s: float) -> None:
        if self._latest and score_of(self._latest) > self._thresholds.flag:
            finding = replace(gravest([lasting.finding, self._latest]), threshold=self._thresholds.flag)
            lasting = replace(lasting, finding=finding)
        self._clean_since_s = min(self._clean_since_s, position_s) if self.clearing else math.inf
        self.decided_until = min(position_s, self._clean_since_s + MARGIN_S)
        if position_s - self._clean_since_s >= _CLEAN_STRETCH_S:
            lasting = replace(lasting, end_s=self.decided_until)
            self._clean_at(position_s, swept_s)
        self._observe(lasting)  # even if it is unchanged, for a judge that has only just come

    def _observe(self, observation: Observation) -> None:
        self._observations.append(observation)
        self._lasting = observation if observation.end_s == math.inf else None


def score_of(seen: Finding | None) -> float:
    """Returns the score that a look counts for. One that failed blocks as surely as any."""
    if seen is None:
        return 0.0
    return 1.0 if seen.failed else seen.score or 0.0
