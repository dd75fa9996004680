"""Turns readings of single stretches into the shot's genre, and the steadier genre of the programme."""

import math

from filterd.classify.genre_tree import OTHER, GenrePath, GenreReading
from filterd.core.events import Genre

_MEMORY_S = 4.0
_LEAD_TO_SWITCH = 0.15
_FITS = 0.55  # when no genre is as likely as this, the answer is `other`


class _DecayingMean:
    """A mean of probabilities that forgets: each second of video counts for less as it grows old."""

    def __init__(self) -> None:
        self._probabilities: dict[str, float] = {}
        self._paths: dict[str, GenrePath] = {}
        self._weight = 0.0
        self._end_s = -math.inf

    def add(self, reading: GenreReading, start_s: float, end_s: float) -> None:
        added = -math.expm1((start_s - end_s) / _MEMORY_S)
        self._weight = self._weight * math.exp((self._end_s - end_s) / _MEMORY_S) + added
        self._end_s = end_s
        share = added / self._weight
        self._probabilities = {
            genre: (1 - share) * self.of(genre) + share * reading.probabilities.get(genre, 0.0)
            for genre in self._probabilities | reading.probabilities
        }
        self._paths |= reading.paths

    def of(self, genre: str) -> float:
        return self._probabilities.get(genre, 0.0)

    def about(self, genre: str) -> tuple[str, GenrePath, float]:
        return genre, self._paths.get(genre) or (OTHER,), self.of(genre)

    def best(self) -> str:
        genre = max(self._probabilities, key=self.of, default=OTHER)
        return genre if self.of(genre) >= _FITS else OTHER


class ProgrammeGenre:
    """Follows the genre of one stream's programme, and of its current shot."""

    def __init__(self) -> None:
        self._shot, self._programme = _DecayingMean(), _DecayingMean()
        self._genre: str | None = None

    def add(self, reading: GenreReading | None, start_s: float, end_s: float, begins_shot: bool) -> Genre:
        """Takes the next stretch's reading, and returns the genre event for it.

        A stretch that was too brief to read goes with the one before it.
        """
        if reading is not None:
            if begins_shot:
                self._shot = _DecayingMean()
            self._shot.add(reading, start_s, end_s)
            self._programme.add(reading, start_s, end_s)
        leader, likelihood = self._programme.best(), self._programme.of
        if self._genre is None or likelihood(self._genre) < max(likelihood(leader), _FITS) - _LEAD_TO_SWITCH:
            self._genre = leader
        return Genre(
            *self._programme.about(self._genre), start_s, end_s, *self._shot.about(self._shot.best())
        )
