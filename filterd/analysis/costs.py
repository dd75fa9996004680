"""Measures where one stream's processor time goes."""

from collections import defaultdict
from collections.abc import Callable


class StageCosts:
    """The seconds spent in each stage, by a clock that the caller supplies. Stages do not nest."""

    def __init__(self, clock: Callable[[], float] = float) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._clock = clock
        self._stage = ""
        self._began = 0.0

    def of(self, stage: str) -> StageCosts:
        """Returns a context manager that charges its time to this stage."""
        self._stage = stage
        return self

    def __enter__(self) -> None:
        self._began = self._clock()

    def __exit__(self, *_: object) -> None:
        self.seconds[self._stage] += self._clock() - self._began
