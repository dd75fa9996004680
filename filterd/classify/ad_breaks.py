"""Weighs what the pictures say of adverts against the signs of a break. The weights are log-odds."""

import math
from dataclasses import dataclass

from filterd.classify.genre_tree import OTHER, GenreModel, GenreReading

COMMERCIAL = "commercial"
_MEMORY_S = 10.0
_SUREST_PICTURE = 4.0
_UNLIKE_ADVERTS = 0.3  # many shots of an advert could be of anything
_LOGO_SHOWN, _LOGO_GONE = -5.0, 2.5
_AFTER_SEPARATOR, _AFTER_SPOT = 0.3, 1.0
_BETWEEN_BREAKS = -3.0
_SPOT_S, _LONGEST_SPOT_S = 31.0, 62.0
_HABIT_S = 1800.0  # for so long after a spot or a cue, the channel is expected to mark its adverts
_SURE = 8.0


@dataclass(frozen=True, slots=True)
class BreakSigns:
    """What speaks for or against a break during one stretch.

    It is `cued` by the broadcaster, or `separated` from the last stretch by black frames with silence. These
    may end something of a spot's length (`after_spot`). `logo` is None unless the channel's logo is known.
    """

    cued: bool = False
    separated: bool = False
    after_spot: bool = False
    logo: bool | None = None


class AdBreaks:
    """Follows whether one stream is in a break. One shot that looks like an advert does not make one."""

    def __init__(self, model: GenreModel) -> None:
        self._path = next((path for path, node in model.root.walk() if node.genre == COMMERCIAL), None)
        self._pictures = self._weight = 0.0
        self._separated_s = self._spot_s = -math.inf
        self._was_cued = False

    def weigh(self, reading: GenreReading, start_s: float, end_s: float, signs: BreakSigns) -> GenreReading:
        """Takes the next stretch, and returns its reading with the probability that it is in a break."""
        if self._path is None:
            return reading
        rest = {genre: share for genre, share in reading.probabilities.items() if genre != COMMERCIAL}
        if signs.separated or self._was_cued != signs.cued:
            self._weight, self._was_cued = 0.0, signs.cued
        self._add_picture(reading.probabilities.get(COMMERCIAL, 0.0), end_s - start_s)
        odds = self._pictures + _UNLIKE_ADVERTS + self._structure(start_s, signs)
        share = 1 / (1 + math.exp(-(_SURE if signs.cued else odds)))
        total = sum(rest.values())
        shares = (
            {genre: (1 - share) * each / total for genre, each in rest.items()}
            if total
            else {OTHER: 1 - share}
        )
        return GenreReading(shares | {COMMERCIAL: share}, {COMMERCIAL: self._path} | reading.paths)

    def _add_picture(self, share: float, seconds: float) -> None:
        least = 1 / (1 + math.exp(_SUREST_PICTURE))
        share = min(max(share, least), 1 - least)
        added = -math.expm1(-seconds / _MEMORY_S)
        self._weight = self._weight * (1 - added) + added
        self._pictures += (math.log(share / (1 - share)) - self._pictures) * added / self._weight

    def _structure(self, position_s: float, signs: BreakSigns) -> float:
        if signs.separated:
            self._separated_s = position_s
        if signs.after_spot or signs.cued:
            self._spot_s = position_s
        odds = {True: _LOGO_SHOWN, False: _LOGO_GONE, None: 0.0}[signs.logo]
        if position_s < self._separated_s + _SPOT_S:
            return odds + _AFTER_SEPARATOR + _AFTER_SPOT * (self._spot_s == self._separated_s)
        long_apart = self._separated_s + _LONGEST_SPOT_S < position_s < self._spot_s + _HABIT_S
        return odds + _BETWEEN_BREAKS * long_apart
