"""The record of one stream's blocked spans, and the verdicts that announce it."""

import math
from collections import deque
from dataclasses import dataclass

from filterd.analysis.observations import Finding, Rank, gravest
from filterd.core.events import UNJUDGED, Verdict

KEPT_S = 120.0
_NEWS_SCORE = 0.05  # a block is announced again once its score has risen by so much


@dataclass(frozen=True, slots=True)
class Cause:
    """Why video is blocked: a finding, the policy that forbids it, and that policy's word for it."""

    finding: Finding
    policy: str
    reason: str


@dataclass(slots=True)
class BlockedSpan:
    """Video that is blocked from `start_s` up to but not including `end_s`. Its owner sets the end."""

    cause: Cause
    start_s: float
    end_s: float = math.inf


class Ledger:
    """Merges the spans from all kinds of evidence, which arrive with different delays.

    A block is announced at once, and `allow` only when all the evidence has passed it. A gap between spans
    that was never announced as allowed is blocked too, so the verdicts and `reason_at` always agree.
    """

    def __init__(self, policy: str, start_s: float, profile: str | None = None) -> None:
        self.judged_until = self._start_s = start_s
        self._profile = profile
        self._policy, self._policy_since_s = policy, start_s
        self._past: deque[BlockedSpan] = deque()
        self._open: list[BlockedSpan] = []
        self._announced: Verdict | None = None
        # The current block: its start, and how far it is past.
        self._blocked_s: tuple[float, float] | None = None
        self._passed: tuple[float, float, str] | None = (
            None  # an unjudged span that is allowed, and its model
        )

    def hand_over(self, policy: str, since_s: float) -> None:
        """Allows video in another policy's name from this position on."""
        self._policy, self._policy_since_s = policy, since_s

    def block(self, cause: Cause, start_s: float, end_s: float = math.inf) -> BlockedSpan:
        """Enters a span, which the next `advance` announces.

        A late span, which starts before `judged_until`, is announced from its true start all the same. It
        lasts until `judged_until` at least, because a verdict holds from its start until the next one.
        """
        span = BlockedSpan(cause, max(start_s, self._start_s), end_s)
        if span.end_s <= span.start_s:
            return span
        span.end_s = max(span.end_s, self.judged_until)
        if self._open:
            span.start_s = min(span.start_s, max(other.end_s for other in self._open))
            span.end_s = max(span.end_s, min(other.start_s for other in self._open))
        elif self._blocked_s:
            span.start_s = min(span.start_s, self._blocked_s[1])
        self._open.append(span)
        return span

    def pass_unjudged(self, start_s: float, end_s: float, model: str) -> None:
        """Enters a span that a model could not judge, and that is allowed all the same."""
        first_s, last_s, _ = self._passed or (start_s, end_s, model)
        self._passed = min(first_s, start_s), max(last_s, end_s), model

    def reason_at(self, position_s: float) -> str | None:
        """Returns why a position is blocked, or None. What is forgotten counts as unjudged."""
        if position_s < max(self._start_s, self.judged_until - KEPT_S):
            return UNJUDGED
        causes = [
            span.cause for span in (*self._open, *self._past) if span.start_s <= position_s < span.end_s
        ]
        return min(causes, key=lambda cause: cause.finding.precedence).reason if causes else None

    def advance(self, judged_until: float, position_s: float) -> list[Verdict]:
        """Notes that all evidence has passed `judged_until`, and returns what there is to announce."""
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
        elif self.judged_until > self._policy_since_s and not (
            self._announced and self._announced.policy == self._policy
        ):
            verdicts.append(self._allow(self._policy_since_s, position_s))
        if self._passed and not self._blocked_s:
            doubts = self._announce_passed(*self._passed, position_s)
            if doubts and verdicts and verdicts[-1].since == doubts[0].since:
                verdicts.pop()
            verdicts += doubts
        while self._past and self._past[0].end_s < self.judged_until - KEPT_S:
            self._past.popleft()
        return verdicts

    def _announce_block(self, position_s: float) -> list[Verdict]:
        if not self._open:
            return []
        earliest_s = min(span.start_s for span in self._open)
        leading = min(self._open, key=lambda span: (span.cause.finding.precedence, span.start_s))
        reason, policy = leading.cause.reason, leading.cause.policy
        finding = gravest(span.cause.finding for span in self._open if span.cause.reason == reason)
        if self._blocked_s is None or earliest_s < self._blocked_s[0]:
            since_s = earliest_s
            self._blocked_s = since_s, since_s
        elif self._announced and (self._announced.reason, self._announced.policy) != (reason, policy):
            since_s = max(leading.start_s, self._blocked_s[1])
        elif self._announced and _has_risen(self._announced, finding):
            since_s = self._announced.since
        else:
            return []
        facts = finding.score, finding.threshold, finding.label, finding.model
        self._announced = Verdict("block", reason, policy, since_s, position_s, *facts, self._profile)
        return [self._announced]

    def _announce_passed(self, start_s: float, end_s: float, model: str, position_s: float) -> list[Verdict]:
        verdicts, since_s = [], self._announced.since if self._announced else self._start_s
        if max(start_s, since_s) < min(end_s, self.judged_until) and not (
            self._announced and self._announced.reason == UNJUDGED
        ):
            self._announced = Verdict(
                "allow",
                UNJUDGED,
                self._policy,
                max(start_s, since_s),
                position_s,
                model=model,
                profile=self._profile,
            )
            verdicts.append(self._announced)
        if end_s < self.judged_until:
            self._passed = None
            if self._announced and self._announced.reason == UNJUDGED:
                verdicts.append(self._allow(end_s, position_s))
        return verdicts

    def _allow(self, since_s: float, position_s: float) -> Verdict:
        self._announced = Verdict(
            "allow", "clean", self._policy, since_s, position_s, score=0.0, profile=self._profile
        )
        return self._announced


def _has_risen(announced: Verdict, finding: Finding) -> bool:
    """Returns whether the score is news. A genre's never is: it tells how sure its name is, not how grave."""
    return finding.rank < Rank.GENRE and (finding.score or 0) >= (announced.score or 0) + _NEWS_SCORE
