"""The judge, which turns a stream's observations into verdicts under one policy."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.speech import SPEECH
from filterd.core.events import UNJUDGED, Mute, Verdict
from filterd.policy.ledger import BlockedSpan, Cause, Ledger
from filterd.policy.mutes import MuteRecord
from filterd.policy.policy import Policy


@dataclass(slots=True)
class _Term:
    """The part of a stream that one policy governs, and that policy's blocks that still last.

    `held_s` is how much video was waiting in the gate when it took over from another policy.
    """

    policy: Policy
    start_s: float
    held_s: float | None
    end_s: float = math.inf
    lasting: dict[Interest, BlockedSpan] = field(default_factory=dict)


class Judge:
    """Judges one stream under one policy at a time. It runs no model, so a stream can have many.

    After a change of policy the old one still judges the pictures from before the change, so that there is
    no gap. `retracted` becomes true when a block casts doubt on video that has been allowed already. While
    it `listens`, sound may leave only as its `mute_records` say.
    """

    def __init__(self, policy: Policy, profile: str | None = None) -> None:
        self.policy, self.profile = policy, profile
        self.interests = frozenset(policy.interests)
        self.retracted = False
        self.listens = policy.speech is not None
        self._mute_record = MuteRecord()
        self._mute_record.begin_term(0.0, policy.speech)
        self._ledger: Ledger | None = None
        self._terms: list[_Term] = []  # the oldest first
        self._held_s: float | None = None
        self._gap: BlockedSpan | None = None
        self._position_s = 0.0

    @property
    def judged_until(self) -> float:
        """The position before which all evidence has decided. It only advances."""
        return self._ledger.judged_until if self._ledger else 0.0

    @property
    def mute_records(self) -> list[MuteRecord]:
        """Its record, as a gate takes those of several judges."""
        return [self._mute_record]

    def reason_at(self, position_s: float) -> str | None:
        """Returns why a position is blocked, or None. From `judged_until` on, that may yet change."""
        return self._ledger.reason_at(position_s) if self._ledger else UNJUDGED

    def change_policy(self, policy: Policy, held_s: float = 0.0) -> None:
        """Judges by this policy from the next picture on.

        If it blocks that picture, the block also covers the `held_s` of video that have yet to be shown.
        """
        self.policy, self._held_s = policy, held_s
        self._update_interests()

    def weigh(
        self,
        position_s: float,
        observations: Iterable[Observation],
        decided_until: Callable[[Interest], float],
        now: datetime,
    ) -> list[Verdict | Mute]:
        """Takes what was observed with the picture at this position, and returns what to announce."""
        self._position_s = position_s
        self._ledger = self._ledger or Ledger(self.policy.name, position_s, self.profile)
        self._close_gap(position_s)
        if not self._terms or self._terms[-1].policy is not self.policy:
            self._begin_term(position_s)
        mutes = self._enter(self._ledger, observations, now)
        decided_s = position_s
        for term in self._terms:
            term_decided_s = min(map(decided_until, term.policy.interests), default=position_s)
            if term_decided_s < term.end_s:
                decided_s = min(decided_s, term_decided_s)
        return [*mutes, *self._advance(self._ledger, decided_s)]

    def settle(
        self, end_s: float, observations: Iterable[Observation], now: datetime
    ) -> list[Verdict | Mute]:
        """Takes the last observations of a run of pictures, and makes every verdict final up to `end_s`."""
        if self._ledger is None:
            return []
        self._close_gap(end_s)
        return [*self._enter(self._ledger, observations, now), *self._advance(self._ledger, end_s)]

    def open_gap(self) -> list[Verdict]:
        """Notes that pictures were lost after those that are settled. Up to the next one, all is unjudged."""
        if self._ledger is None or self.policy.allows_unjudged:
            return []
        cause = Cause(Finding(Rank.UNJUDGED), self.policy.name, UNJUDGED)
        self._gap = self._ledger.block(cause, self.judged_until)
        return self._ledger.advance(self.judged_until, self._position_s)

    def _update_interests(self) -> None:
        policies = (self.policy, *(term.policy for term in self._terms))
        self.interests = frozenset(interest for policy in policies for interest in policy.interests)
        self.listens = any(interest.words for interest in self.interests)

    def _close_gap(self, end_s: float) -> None:
        if self._gap is not None:
            self._gap.end_s, self._gap = end_s, None

    def _begin_term(self, start_s: float) -> None:
        if self._terms:
            self._terms[-1].end_s = start_s
        self._mute_record.begin_term(start_s if self._terms else -math.inf, self.policy.speech)
        self._terms.append(_Term(self.policy, start_s, self._held_s if self._terms else None))

    def _enter(self, ledger: Ledger, observations: Iterable[Observation], now: datetime) -> list[Mute]:
        mutes = []
        for observation in observations:
            for term in self._terms:
                if observation.interest == term.policy.speech:
                    mutes += self._mute(ledger, term, observation)
                if reason := term.policy.reason(observation, now):
                    self._block(ledger, term, observation, reason)
                elif span := term.lasting.pop(observation.interest, None):  # its rule's hours are over
                    span.end_s = min(observation.end_s, self._position_s)
        return mutes

    def _mute(self, ledger: Ledger, term: _Term, observation: Observation) -> list[Mute]:
        word, start_s, end_s = observation.finding.label, max(observation.start_s, 0), observation.end_s
        if start_s >= term.end_s or (term.held_s is not None and end_s <= term.start_s):
            return []
        if not word and term.policy.allows_unjudged:
            ledger.pass_unjudged(start_s, end_s, SPEECH)
            return []
        self._mute_record.add(observation.start_s, end_s)
        return [Mute(word, start_s, end_s, term.policy.name, self.profile)] if word else []

    def _block(self, ledger: Ledger, term: _Term, observation: Observation, reason: str) -> None:
        cause, lasts = Cause(observation.finding, term.policy.name, reason), observation.end_s == math.inf
        # A lasting block outlives its term until the next policy has decided, or `react` would show it.
        end_s = math.inf if lasts else min(observation.end_s, term.end_s)
        if span := term.lasting.pop(observation.interest, None):
            span.cause, span.end_s = cause, end_s
        elif observation.start_s < term.end_s and observation.end_s > term.start_s:
            start_s = max(observation.start_s, term.start_s)
            if term.held_s is not None and start_s == term.start_s:
                start_s, self.retracted = min(start_s, self._position_s - term.held_s), True
            self.retracted |= start_s < ledger.judged_until
            span = ledger.block(cause, start_s, end_s)
        if span and lasts:
            term.lasting[observation.interest] = span

    def _advance(self, ledger: Ledger, decided_s: float) -> list[Verdict]:
        verdicts = []
        while self._terms[0].end_s < decided_s:
            past = self._terms.pop(0)
            for span in past.lasting.values():
                span.end_s = past.end_s
            verdicts += ledger.advance(past.end_s, self._position_s)
            ledger.hand_over(self._terms[0].policy.name, past.end_s)
            self._update_interests()
        return verdicts + ledger.advance(decided_s, self._position_s)
