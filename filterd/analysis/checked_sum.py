"""A sum of scores that waits for the person check, without making the stream wait."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from filterd.analysis.flag_checks import FlagCheck
from filterd.analysis.observations import Finding
from filterd.analysis.score_sum import CERTAIN, THRESHOLDS, ScoreSum, score_of


@dataclass(frozen=True, slots=True)
class Sighting:
    """What one look found for one interest, and the question that may yet clear it."""

    finding: Finding | None
    check: FlagCheck | None = None


_NOTHING = Sighting(None)


class CheckedSum:
    """Passes looks on to a `ScoreSum` in their order, each once the question about it is settled.

    Meanwhile the video stays undecided, and the scheduler is told what it would be if every flag stood. A
    flag that is cleared counts against a block, but still keeps the looks dense and the video held.
    """

    def __init__(self, score_sum: ScoreSum) -> None:
        self.interest = score_sum.interest
        self._sum = score_sum
        self._thresholds = THRESHOLDS[self.interest.sensitivity]
        self._waiting: deque[tuple[Sighting, Callable[[Finding | None], object]]] = deque()
        self._latest = _NOTHING

    @property
    def decided_until(self) -> float:
        return self._sum.decided_until

    @property
    def hinted(self) -> bool:
        return self._sum.hinted or bool(self._waiting)

    @property
    def building(self) -> bool:
        return self._sum.building or bool(self._waiting)

    @property
    def flagged(self) -> bool:
        return self._is_flag(self._latest) if self._waiting else self._sum.flagged

    @property
    def blocking(self) -> bool:
        return self._sum.blocking

    @property
    def clearing(self) -> bool:
        return self._sum.clearing

    def look(self, position_s: float, sighting: Sighting, swept_s: float) -> None:
        self._latest = sighting
        self._enter(sighting, partial(self._sum.look, position_s, swept_s=swept_s))

    def confirm(self, sighting: Sighting) -> bool:
        self._enter(sighting, self._sum.confirm)
        return self._is_flag(sighting)

    def stayed(self, seconds: float) -> None:
        self._enter(_NOTHING, lambda _: self._sum.stayed(seconds))

    def new_shot(self, position_s: float, frames_before: int, cut: bool) -> None:
        self._enter(_NOTHING, lambda _: self._sum.new_shot(position_s, frames_before, cut))

    def keep_up(self, position_s: float) -> None:
        """Passes on what has been settled since the previous frame."""
        self._pass_on()
        self._sum.keep_up(position_s)

    def close(self, end_s: float, frames_before: int) -> None:
        """Ends the run. A flag whose question is still open stands."""
        self._pass_on(wait=False)
        self._sum.close(end_s, frames_before)

    def _enter(self, sighting: Sighting, take: Callable[[Finding | None], object]) -> None:
        self._waiting.append((sighting, take))
        self._pass_on(wait=score_of(sighting.finding) < CERTAIN)

    def _pass_on(self, wait: bool = True) -> None:
        while self._waiting:
            sighting, take = self._waiting[0]
            if sighting.check and sighting.check.cleared is None and wait and not self.blocking:
                return
            self._waiting.popleft()
            take(self._standing(sighting))

    def _standing(self, sighting: Sighting) -> Finding | None:
        if sighting.finding and sighting.check and sighting.check.cleared:
            return replace(sighting.finding, score=self._thresholds.clean)
        return sighting.finding

    def _is_flag(self, sighting: Sighting) -> bool:
        return score_of(self._standing(sighting)) > self._thresholds.flag
