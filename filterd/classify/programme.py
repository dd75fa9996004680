"""From readings of single stretches to the genre of the shot, and the steadier genre of the programme."""

import math

from filterd.classify.genre_tree import OTHER, GenrePath, Reading
from filterd.events import Genre

_MEMORY_S = 4.0
_LEAD_TO_SWITCH = 0.15
_FITS = 0.35  # when no genre is as likely as this, the answer is `other`


class _Recent:
    """A mean of probabilities that forgets: each second of video counts for less as it grows old."""

    def __init__(self) -> None:
        self.probabilities: dict[str, float] = {}
        self._weight = 0.0
        self._end_s = -math.inf

    def add(self, probabilities: dict[str, float], start_s: float, end_s: float) -> None:
        added = -math.expm1((start_s - end_s) / _MEMORY_S)
        self._weight = self._weight * math.exp((self._end_s - end_s) / _MEMORY_S) + added
        self._end_s = end_s
        share = added / self._weight
        self.probabilities = {
            genre: (1 - share) * self.of(genre) + share * probabilities.get(genre, 0.0)
            for genre in self.probabilities | probabilities
        }

    def of(self, genre: str) -> float:
        return self.probabilities.get(genre, 0.0)

    def best(self) -> str:
        genre = max(self.probabilities, key=self.of, default=OTHER)
        return genre if self.of(genre) >= _FITS else OTHER


class Programme:
    """Follows one stream."""

    def __init__(self) -> None:
        self._shot, self._programme = _Recent(), _Recent()
        self._genre: str | None = None
        self._paths: dict[str, GenrePath] = {}

    def add(self, reading: Reading | None, start_s: float, end_s: float, begins_shot: bool) -> Genre:
        """A stretch that was too brief to read goes with the one before it."""
        if reading is not None:
            if begins_shot:
                self._shot = _Recent()
            self._paths |= reading.paths
            self._shot.add(reading.probabilities, start_s, end_s)
            self._programme.add(reading.probabilities, start_s, end_s)
        leader, likelihood = self._programme.best(), self._programme.of
        if self._genre is None or likelihood(self._genre) < max(likelihood(leader), _FITS) - _LEAD_TO_SWITCH:
            self._genre = leader
        own = self._shot.best()
        return Genre(
            self._genre,
            self._paths.get(self._genre) or (OTHER,),
            likelihood(self._genre),
            start_s,
            end_s,
            own,
            self._paths.get(own) or (OTHER,),
            self._shot.of(own),
        )
