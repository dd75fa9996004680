"""What the observer is asked to look for, and what it reports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

from filterd.classify.topics import Topic
from filterd.inference.detector import EXPLICIT, REVEALING

Sensitivity = Literal["low", "normal", "high"]

_GRAVITY: dict[str | None, int] = {EXPLICIT: 0, REVEALING: 1}


@dataclass(frozen=True, slots=True)
class Interest:
    """A request to one kind of evidence: the labels, `topic` or `words` to look for, and how keenly."""

    kind: str
    labels: frozenset[str]
    sensitivity: Sensitivity = "normal"
    topic: Topic | None = None
    words: tuple[str, ...] = ()


class Rank(IntEnum):
    """The source of a finding. Among findings of one category, the lowest rank gives a block its reason."""

    DETECTOR = 0
    EPISODE = 1
    TOPIC = 2
    GENRE = 3
    SPEECH = 4  # which mutes, and never blocks
    UNJUDGED = 5


@dataclass(frozen=True, slots=True)
class Finding:
    """What a model saw, and how sure it is.

    A genre comes with its `path` from the root of the tree. What is `small` only a closer look flagged.
    A genre does not count under the policies that it is `pardoned_for`.
    """

    rank: Rank
    label: str | None = None
    score: float | None = None
    threshold: float | None = None
    model: str | None = None
    category: str | None = None
    path: tuple[str, ...] = ()
    small: bool = False
    pardoned_for: frozenset[str] = frozenset()

    @property
    def failed(self) -> bool:
        """Whether this stands for video that could not be judged."""
        return self.rank == Rank.UNJUDGED

    @property
    def precedence(self) -> tuple[int, Rank]:
        """A sort key that puts the gravest finding first."""
        return gravity(self.category), self.rank


@dataclass(frozen=True, slots=True)
class Observation:
    """A finding that holds from `start_s` up to `end_s`, in answer to an interest.

    One without an end still lasts. The next observation for the same interest brings it up to date.
    """

    interest: Interest
    finding: Finding
    start_s: float
    end_s: float = math.inf


def gravity(category: str | None) -> int:
    """Returns a sort key that puts the gravest category first."""
    return _GRAVITY.get(category, len(_GRAVITY))


def gravest(findings: Iterable[Finding]) -> Finding:
    """Returns the gravest of the findings, with the highest score of them all."""
    strongest_first = sorted(findings, key=lambda finding: -(finding.score or 0))
    return replace(min(strongest_first, key=lambda each: each.precedence), score=strongest_first[0].score)
