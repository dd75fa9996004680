"""The cues by which a broadcaster marks a break for adverts."""

from dataclasses import dataclass

UNSTATED_S = 240.0  # how long a break of no stated length lasts, unless a cue ends it
LONGEST_S = 600.0


@dataclass(frozen=True, slots=True)
class BreakCue:
    """Says that a break lasts for `duration_s` from a position. With a duration of 0, it ends one there.

    Breaks of several `series` may lie within each other, as adverts do within a block of them.
    """

    duration_s: float
    position_s: float = 0.0
    series: int = 0
