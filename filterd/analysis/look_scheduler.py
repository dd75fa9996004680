"""Chooses the frames that the detectors look at."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from filterd.analysis.change import ChangeCheck, is_cut
from filterd.analysis.checked_sum import CheckedSum, Sighting
from filterd.analysis.closer_looks import CloserLooks
from filterd.analysis.costs import StageCosts
from filterd.analysis.observations import Interest
from filterd.analysis.sampler import Frame
from filterd.inference.detector import Detection

FLOOR_S = 1.0
_ALERT_S = 0.5
_DENSE_S = 0.2
_HINTED_S = 0.1
_WARY_S = 1.0  # how long looks stay dense after a hint
_DRIFT_EVERY_S = 0.1  # or sooner, so that nothing shown for this long falls between two checks
_NEIGHBOURS = 3

Look = Callable[[Frame, list[Detection]], Mapping[Interest, Sighting]]
"""Looks at the whole of a frame, and weighs that together with what the closer looks saw in it."""


class LookScheduler:
    """The schedule of looks for one unbroken run of pictures.

    All interests share it. Looks are as dense as the neediest sum asks for, and every sum is given each look.
    """

    def __init__(
        self, look: Look, closer: CloserLooks, on_new_shot: Callable[[], None], costs: StageCosts
    ) -> None:
        self._inspect, self._closer, self._on_new_shot = look, closer, on_new_shot
        self._costs = costs
        self._change = ChangeCheck()
        self._sums: Sequence[CheckedSum] = ()
        self._looked_s = self._cut_s = self._compare_at_s = self._wary_until_s = -math.inf
        self._unseen: deque[Frame] = deque(maxlen=_NEIGHBOURS)  # the latest frames since the last look
        self._shot_frames = 0
        self._look_at_once = False

    def serve(self, sums: Sequence[CheckedSum]) -> None:
        """Sets the sums that are given the looks. The next frame is looked at, so that none has to wait."""
        self._sums, self._look_at_once = sums, True
        self._closer.serve([each.interest for each in sums])

    def step(self, frame: Frame, alert: bool) -> None:
        """Takes the next frame, and looks at it if that is due. `alert` asks for more than the fewest."""
        waited_s = frame.position_s - self._looked_s
        if not self._unseen and math.isfinite(waited_s):
            for each in self._sums:
                each.stayed(waited_s)
        with self._costs.of("change"):
            abrupt = self._change.abrupt(frame.thumb)
            # In strobing nothing else tells that a flagged insert has ended.
            ended = self._change.flashed and any(each.flagged for each in self._sums)
            changed = bool(abrupt) or ended or self._drifted(frame)
        if abrupt:
            # What comes into view late in a shot would otherwise leave with it, unseen.
            if len(self._unseen) == _NEIGHBOURS and not self._all_blocking:
                self._look()
            self._cut_s = frame.position_s
        if changed:
            self._on_new_shot()
            for each in self._sums:
                each.new_shot(frame.position_s, self._shot_frames, is_cut(abrupt))
            self._shot_frames = 0
        self._shot_frames += 1
        self._unseen.append(frame)
        if all(each.blocking and not each.clearing for each in self._sums):
            self._closer.sweep_soon()  # before the block can end
        elif self._closer.search(frame, abrupt, self._change.contrast):
            self._look_at_once = True
        # Look now if the next frame would come too late.
        if (
            changed
            or self._look_at_once
            or waited_s + 0.9 * frame.picture.duration_s > self._interval_s(alert)
        ):
            self._look_at_once = False
            self._look()
            # Dense looks would each see too little change to notice a fade.
            if changed or not self._hinted:
                self._change.mark()
                self._compare_at_s = frame.position_s + _DENSE_S
        for each in self._sums:
            each.keep_up(frame.position_s)

    def finish(self, end_s: float) -> None:
        """Looks at the last frame, so that those before it lie between two looks as well."""
        if self._unseen:
            self._look()
        for each in self._sums:
            each.close(end_s, self._shot_frames)

    @property
    def _hinted(self) -> bool:
        return any(each.hinted for each in self._sums)

    @property
    def _all_blocking(self) -> bool:
        return all(each.blocking for each in self._sums)

    def _drifted(self, frame: Frame) -> bool:
        if frame.position_s < self._compare_at_s:
            return False
        self._compare_at_s = frame.position_s + _DRIFT_EVERY_S - 0.9 * frame.picture.duration_s
        return self._change.drifted()

    def _interval_s(self, alert: bool) -> float:
        if any(each.building for each in self._sums):
            return 0.0
        if self._hinted:
            return _HINTED_S
        if self._looked_s < self._wary_until_s or any(each.clearing for each in self._sums):
            return _DENSE_S
        return _ALERT_S if alert or self._looked_s == self._cut_s else FLOOR_S

    def _look(self) -> None:
        frame = self._unseen.pop()
        found = self._inspect(frame, self._closer.look(frame, follow=True))
        for each in self._sums:
            each.look(frame.position_s, found[each.interest], self._closer.swept_s)
        flagged = [each for each in self._sums if each.flagged]
        while self._unseen and flagged:
            earlier = self._unseen.pop()
            found = self._inspect(earlier, self._closer.look(earlier, follow=False))
            flagged = [each for each in flagged if each.confirm(found[each.interest]) and each.flagged]
        self._unseen.clear()
        self._looked_s = frame.position_s
        if self._hinted:
            self._wary_until_s = frame.position_s + _WARY_S
        elif self._all_blocking:
            self._wary_until_s = -math.inf
