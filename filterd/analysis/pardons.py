"""Knows the very footage that an adult has pardoned, and tells it from footage that resembles it.

Another moment of a newsreader is as near to a pardoned frame as that frame's re-encoding is. So besides the
frame itself, what has moved in the seconds before it must have moved in the same way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from filterd.analysis.recent_frames import RecentFrame, RecentFrames
from filterd.core.picture import Image
from filterd.features.fingerprint import FINGERPRINT, Fingerprints, phases_of, residuals, worst_tile

GENRES_UNDER = "genre@"  # and a policy's name
_SAME_PICTURE = 9.5  # these three are in levels, in the tile that differs most
_SAME_MOTION = 2.7
_NOISE = 0.7
_OTHER_PICTURE = 25.0  # in the median tile, so that a person's own movement is not taken for a dissolve
_OWN_MOTION = 0.3  # the share of a tile's variance over time that re-encoding may change
_JUMP = 4.0  # times the usual step from frame to frame
_HISTORY_S = 2.0
_ENOUGH_HISTORY_S = 1.0
_SLACK_S = 0.2
_COMPARED = 16  # frames of the history
_MOST_ALIGNMENTS = 64
_MIDDLE_TILE = 5
_SPAN_STEP_S = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Pardon:
    """Footage for which some words of a policy's `block` no longer hold. They are what it `lifts`."""

    id: str
    lifts: frozenset[str]
    frames: Fingerprints


class Pardons:
    """A set of pardons, which all streams of a process search. It never changes."""

    def __init__(self, pardons: Iterable[Pardon] = ()) -> None:
        given = list(pardons)
        frames = np.concatenate([np.empty(0, FINGERPRINT), *(each.frames for each in given)])
        self._starts = list(accumulate((len(each.frames) for each in given), initial=0))
        self.all = [
            replace(each, frames=frames[start : start + len(each.frames)])
            for each, start in zip(given, self._starts, strict=False)
        ]
        self.lifts = frozenset(word for each in given for word in each.lifts)
        self._phases = frames["phases"]
        self._middles = np.ascontiguousarray(self._phases[:, _MIDDLE_TILE : _MIDDLE_TILE + 1])

    def alike(self, phases: Image) -> list[tuple[Pardon, NDArray[np.intp]]]:
        """Returns each pardon that has this picture, with the numbers of its nearest frames."""
        rows = np.flatnonzero(worst_tile(residuals(self._middles, phases[_MIDDLE_TILE])) < _SAME_PICTURE)
        distances = worst_tile(residuals(self._phases[rows], phases))
        rows = rows[np.argsort(distances)[: np.count_nonzero(distances < _SAME_PICTURE)]]
        owners = np.searchsorted(self._starts, rows, "right") - 1
        return [
            (self.all[owner], rows[owners == owner][:_MOST_ALIGNMENTS] - self._starts[owner])
            for owner in dict.fromkeys(owners.tolist())
        ]


class PardonMatcher:
    """Tells what is pardoned in one stream's recent frames. Its owner keeps `pardons` up to date."""

    def __init__(self) -> None:
        self.pardons = Pardons()
        self.frames = RecentFrames()

    def lifted_at(self, position_s: float) -> frozenset[str]:
        """Returns the words that are lifted for the frame that is shown at this position."""
        lifted: frozenset[str] = frozenset()
        frames = self.frames.between(position_s - _HISTORY_S, position_s) if self.pardons.all else []
        if frames and (alike := self.pardons.alike(phases_of(frames[-1].projections))):
            history = _history(frames)
            for pardon, numbers in alike:
                if not pardon.lifts <= lifted and _moves_alike(history, pardon.frames, numbers):
                    lifted |= pardon.lifts
        return lifted

    def lifted_over(self, start_s: float, end_s: float) -> frozenset[str]:
        """Returns the words that are lifted throughout a span."""
        lifted, count = self.pardons.lifts, max(round((end_s - start_s) / _SPAN_STEP_S), 1)
        for step in range(count):
            lifted = lifted and lifted & self.lifted_at(start_s + (step + 0.5) * (end_s - start_s) / count)
        return lifted


def _history(frames: Sequence[RecentFrame]) -> Sequence[RecentFrame]:
    """Returns some of the frames that lead up to the last, since a cut or since it was another picture."""
    projected = np.array([frame.projections for frame in frames])
    ends = np.median(np.square(projected - projected[-1]).mean(axis=-1), axis=-1) > _OTHER_PICTURE**2
    if len(steps := worst_tile(np.diff(projected, axis=0))):
        ends[:-1] |= steps > max(_SAME_PICTURE / 2, _JUMP * np.percentile(steps, 80, method="lower"))
    since = frames[max(np.flatnonzero(ends).tolist(), default=-1) + 1 :]
    return [since[round(place)] for place in np.linspace(0, len(since) - 1, min(len(since), _COMPARED))]


def _moves_alike(history: Sequence[RecentFrame], footage: Fingerprints, numbers: NDArray[np.intp]) -> bool:
    """Returns whether the footage leads up to any of its frames with these numbers as the history does."""
    positions_s = footage["position_s"]
    ages_s = history[-1].position_s - np.array([frame.position_s for frame in history])
    numbers = numbers[positions_s[numbers] - positions_s[0] + _SLACK_S >= min(ages_s[0], _ENOUGH_HISTORY_S)]
    # After a change of frame rate, a frame may stand a place earlier or later.
    places = np.searchsorted((positions_s[1:] + positions_s[:-1]) / 2, positions_s[numbers, None] - ages_s)
    places = (places[..., None] + [-1, 0, 1]).clip(0, len(footage) - 1)
    projected = np.array([frame.projections for frame in history])
    left = residuals(footage["phases"][places], phases_of(projected)[:, None])
    left = np.take_along_axis(left, worst_tile(left).argmin(axis=-1)[..., None, None, None], 2)[:, :, 0]
    own = projected.var(axis=0).mean(axis=-1)
    # Where little moves, as in a wide shot from a tripod, that little has to agree more closely.
    tolerated = np.clip(_OWN_MOTION * own.max(), _NOISE**2, _SAME_MOTION**2) + _OWN_MOTION * own
    return bool((left.var(axis=1).mean(axis=-1) < tolerated).all(axis=-1).any())
