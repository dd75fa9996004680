"""The record of one stream's blocked spans, and the verdicts that announce it."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

from filterd.core.events import UNJUDGED, Verdict
from filterd.inference.detector import EXPLICIT, REVEALING

KEPT_S = 120.0
_NEWS_SCORE = 0.05  # a block is announced again once its score has risen by so much
_GRAVITY = {EXPLICIT: 0, REVEALING: 1}


class Rank(IntEnum):
    """Among causes of one category, the lowest gives the reason."""

    DETECTOR = 0
    EPISODE = 1
    GENRE = 2
    UNJUDGED = 3


@dataclass(frozen=True, slots=True)
class Cause:
    """Why something is blocked. `category` is that of the label, whatever word the policy used for it."""

    rank: Rank
    reason: str
    score: float | None = None
    threshold: float | None = None
    label: str | None = None
    model: str | None = None
    category: str | None = None

    @property
    def precedence(self) -> tuple[int, Rank]:
        """The lowest is the gravest."""
        return _GRAVITY.get(self.category or self.reason, len(_GRAVITY)), self.rank


def gravest(causes: Iterable[Cause]) -> Cause:
    """The gravest reason, with the highest score of them all."""
    strongest_first = sorted(causes, key=lambda cause: -(cause.score or 0))
    return replace(min(strongest_first, key=lambda cause: cause.precedence), score=strongest_first[0].score)


NOT_JUDGED = Cause(Rank.UNJUDGED, UNJUDGED)


@dataclass(slots=True)
class BlockedSpan:
    """From `start_s` up to but not including `end_s`. Whoever opened it sets the end."""

    cause: Cause
    start_s: float
    end_s: float = math.inf


class Ledger:
    """Merges the spans from all kinds of evidence, which arrive with different delays.

    A block is announced at once, and `allow` only when all the evidence has passed it. A gap between spans
    that was never announced as allowed is blocked too, so the verdicts and `reason_at` always agree.
    """

    def __init__(self, policy: str, start_s: float) -> None:
        self.judged_until = self._start_s = start_s
        self._policy = policy
        self._past: deque[BlockedSpan] = deque()
        self._open: list[BlockedSpan] = []
        self._announced: Verdict | None = None
        self._blocked_s: tuple[float, float] | None = (
            None  # the current block: its start, and how far it is past
        )

    def block(self, cause: Cause, start_s: float, end_s: float = math.inf) -> BlockedSpan:
        span = BlockedSpan(cause, max(start_s, self.judged_until), end_s)
        if self._open:
            span.start_s = min(span.start_s, max(other.end_s for other in self._open))
            span.end_s = max(span.end_s, min(other.start_s for other in self._open))
        elif self._blocked_s:
            span.start_s = self._blocked_s[1]
        if span.end_s > span.start_s:
            self._open.append(span)
        return span

    def reason_at(self, position_s: float) -> str | None:
        if position_s < max(self._start_s, self.judged_until - KEPT_S):
            return UNJUDGED
        causes = [
            span.cause for span in (*self._open, *self._past) if span.start_s <= position_s < span.end_s
        ]
        return min(causes, key=lambda cause: cause.precedence).reason if causes else None

    def advance(self, judged_until: float, position_s: float) -> list[Verdict]:
        """No more spans will start before `judged_until`. Returns what there is to announce."""
        self.judged_until = max(self.judged_until, judged_until)
        verdicts = self._announce_block(position_s)
        if self._blocked_s:
            start_s, past_s = self._blocked_s
            if passed := [span for span in self._open if span.end_s <= self.judged_until]:
                self._open = [span for span in self._open if span.end_s > self.judged_until]
                self._past.extend(passed)
                past_s = max(past_s, *(span.end_s for span in passed))
                self._blocked_s = start_s, past_s
                verdicts += self._announce_block(position_s)
            if not self._open and self.judged_until > past_s:
                self._blocked_s = None
                verdicts.append(self._allow(past_s, position_s))
        elif self._announced is None and self.judged_until > self._start_s:
            verdicts.append(self._allow(self._start_s, position_s))
        while self._past and self._past[0].end_s < self.judged_until - KEPT_S:
            self._past.popleft()
        return verdicts

    def _announce_block(self, position_s: float) -> list[Verdict]:
        if not self._open:
            return []
        earliest_s = min(span.start_s for span in self._open)
        leading = min(self._open, key=lambda span: (span.cause.precedence, span.start_s))
        cause = gravest(span.cause for span in self._open if span.cause.reason == leading.cause.reason)
        if self._blocked_s is None or earliest_s < self._blocked_s[0]:
            since_s = earliest_s
            self._blocked_s = since_s, since_s
        elif self._announced and self._announced.reason != cause.reason:
            since_s = max(leading.start_s, self._blocked_s[1])
        elif self._announced and _has_risen(self._announced, cause):
            since_s = self._announced.since
        else:
            return []
        self._announced = Verdict(
            "block",
            cause.reason,
            self._policy,
            since_s,
            position_s,
            cause.score,
            cause.threshold,
            cause.label,
            cause.model,
        )
        return [self._announced]

    def _allow(self, since_s: float, position_s: float) -> Verdict:
        self._announced = Verdict("allow", "clean", self._policy, since_s, position_s, score=0.0)
        return self._announced


def _has_risen(announced: Verdict, cause: Cause) -> bool:
    """A genre's score tells how sure its name is, not how grave it is."""
    return cause.rank < Rank.GENRE and (cause.score or 0) >= (announced.score or 0) + _NEWS_SCORE
