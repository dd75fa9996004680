"""Notices what a break for adverts has and a shot has not."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from filterd.analysis.channel_logo import ChannelLogo
from filterd.analysis.sampler import Frame
from filterd.analysis.stretches import StretchSamples
from filterd.classify.ad_breaks import BreakSigns
from filterd.core.cues import LONGEST_S, BreakCue

_BLACK = 28  # video-range luma
_MOST_LIT = 0.02  # a logo may stay on
_LONGEST_BLACK_S = 3.0
_OUT_OF_STEP_S = 0.15  # between picture and sound
_SPOTS_S = (10, 15, 20, 30, 45, 60)
_SPOT_SLACK_S = 0.3
_MOST_KEPT = 32


class BreakSignFinder:
    """Follows one stream's cues, its black and silent separators, and its logo.

    The stream's owner adds to `cues`, and sets `falls_silent` if there is sound.
    """

    def __init__(self) -> None:
        self.cues: deque[BreakCue] = deque(maxlen=_MOST_KEPT)
        self.falls_silent: Callable[[float, float], bool | None] = lambda *_: None
        self._logo = ChannelLogo()
        self._black_since_s: float | None = None
        self._blacks_s: deque[tuple[float, float]] = deque(maxlen=_MOST_KEPT)
        self._separator_s = -math.inf, -math.inf

    def step(self, frame: Frame) -> None:
        luma = frame.thumb[0]
        if np.count_nonzero(luma > _BLACK) <= _MOST_LIT * luma.size:
            if self._black_since_s is None:
                self._black_since_s = frame.position_s
        elif self._black_since_s is not None:
            if frame.position_s - self._black_since_s <= _LONGEST_BLACK_S:
                self._blacks_s.append((self._black_since_s, frame.position_s))
            self._black_since_s = None

    def of(self, span: StretchSamples) -> BreakSigns:
        """Returns the signs for the next stretch that has samples."""
        middle_s, separated, after_spot = (span.start_s + span.end_s) / 2, False, False
        while self._blacks_s and self._blacks_s[0][1] <= middle_s:
            start_s, end_s = self._blacks_s.popleft()
            if self.falls_silent(start_s - _OUT_OF_STEP_S, end_s + _OUT_OF_STEP_S) is not False:
                separated, after_spot = True, after_spot or self._ends_spot(start_s, end_s)
                self._separator_s = start_s, end_s
        logo = self._logo.is_shown(span.samples[len(span.samples) // 2])
        return BreakSigns(self._is_cued(middle_s), separated, after_spot, logo)

    def _ends_spot(self, start_s: float, end_s: float) -> bool:
        """Returns whether a spot's length lies between this separator and the last, with or without them."""
        least_s, most_s = start_s - self._separator_s[1], end_s - self._separator_s[0]
        return any(least_s - _SPOT_SLACK_S <= spot_s <= most_s + _SPOT_SLACK_S for spot_s in _SPOTS_S)

    def _is_cued(self, position_s: float) -> bool:
        """Returns whether a break is on. Of each series, the last cue to have come that is due counts."""
        latest = {cue.series: cue for cue in self.cues if cue.position_s <= position_s}
        return any(position_s < cue.position_s + min(cue.duration_s, LONGEST_S) for cue in latest.values())
