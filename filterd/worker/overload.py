"""Decides how much work one worker sheds."""

import math

from filterd.state.usage import SHED_STREAM

_CALM_LAG_S = 0.1
_HIGH_LAG_S = 0.25
_GIVE_UP_LAG_S = 0.75
_FIRST_PATIENCE_S = 5.0
_LONGEST_PATIENCE_S = 120.0


class LoadShedder:
    """Chooses a level of shedding from the lag of a worker's streams.

    Level 1 sheds genre and 2 optional looks too. Each further level gives up one more stream.
    """

    def __init__(self) -> None:
        self._level = 0
        self._stride = 1
        self._lag_s = math.inf
        self._calm_since_s = 0.0
        self._lowered_s = -math.inf
        self._patience_s = _FIRST_PATIENCE_S

    def step(self, lag_s: float, streams: int, now_s: float) -> list[int]:
        """Takes the worst lag since the last step. Returns each stream's `shed`, lowest priority first."""
        limit_s = _HIGH_LAG_S if self._level < SHED_STREAM - 1 else _GIVE_UP_LAG_S
        if lag_s > limit_s and lag_s >= self._lag_s:
            self._level, self._stride = self._level + 1, 1
            if now_s - self._lowered_s < _LONGEST_PATIENCE_S:  # that was too soon: wait longer next time
                self._patience_s = min(2 * self._patience_s, _LONGEST_PATIENCE_S)
                self._lowered_s = -math.inf
        if lag_s > _CALM_LAG_S:
            self._calm_since_s = now_s
        elif now_s - self._calm_since_s >= self._patience_s:
            self._calm_since_s = now_s
            if self._level:
                self._level, self._lowered_s = max(self._level - self._stride, 0), now_s
                self._stride *= 2  # so that a passing spike does not leave streams unjudged for minutes
            else:
                self._patience_s = _FIRST_PATIENCE_S
        self._lag_s = lag_s
        # The last stream is never given up: it would make room for nothing.
        self._level = min(self._level, SHED_STREAM - 1 + max(streams - 1, 0))
        given_up = max(self._level - SHED_STREAM + 1, 0)
        return [SHED_STREAM] * given_up + [min(self._level, SHED_STREAM - 1)] * (streams - given_up)
