"""What one judge has decided about a stream's sound, for the gate to carry out."""

import math
from collections import deque

from filterd.analysis.observations import Interest
from filterd.analysis.speech import Hearing
from filterd.classify.word_lists import WordList, word_list
from filterd.policy.ledger import KEPT_S

_KEPT_TERMS = 64


class MuteRecord:
    """The spans that are to be silent, and the words that were listed at each position."""

    def __init__(self) -> None:
        self._terms: deque[tuple[float, Interest | None]] = deque(maxlen=_KEPT_TERMS)  # the latest first
        self._spans: deque[tuple[float, float]] = deque()

    def begin_term(self, start_s: float, interest: Interest | None) -> None:
        """Notes the policy's interest in speech from this position on. The first holds for all before too."""
        self._terms.appendleft((start_s if self._terms else -math.inf, interest))

    def add(self, start_s: float, end_s: float) -> None:
        self._spans.append((start_s, end_s))
        while self._spans[0][1] < start_s - KEPT_S:
            self._spans.popleft()

    def words_at(self, position_s: float) -> WordList | None:
        interest = self._interest_at(position_s)
        return word_list(interest.words) if interest else None

    def awaits(self, end_s: float, hearing: Hearing | None) -> bool:
        """Returns whether sound that ends here is still being listened to."""
        run = hearing and hearing.run
        return bool(run and not run.ended and run.decided_s < end_s and self._interest_at(end_s))

    def silences(self, start_s: float, end_s: float, hearing: Hearing | None) -> bool:
        """Returns whether this sound may not be heard: it has a listed word, or it was not listened to."""
        interest = self._interest_at(end_s)
        if interest and not (hearing and interest in hearing.interests and end_s <= hearing.run.decided_s):
            return True
        return any(first_s < end_s and start_s < last_s for first_s, last_s in self._spans)

    def _interest_at(self, position_s: float) -> Interest | None:
        return next((interest for start_s, interest in self._terms if start_s <= position_s), None)
