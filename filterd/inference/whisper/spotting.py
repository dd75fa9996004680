"""Spots listed words that Whisper found nearly as likely as those that it wrote.

Whisper prefers common and polite words, so it writes a harmless look-alike for much of what is listed.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from filterd.inference.whisper import Floats
from filterd.inference.whisper.network import Branch, Prediction
from filterd.inference.whisper.vocabulary import TokenTree, Vocabulary

_MOST_FOLLOWED = 4
_LEAST_LOG_PROB = -9.0
_FOR_RARITY, _FOR_DOUBT, _LEAST_SCORE = 0.45, 0.5, 1.0


class Candidate(NamedTuple):
    """A listed word as far as it is spelled, in the place of the transcript's token number `first` and on.

    Its `score` is its `log_prob`, with allowances for rare tokens and for doubt about the transcript.
    """

    score: float
    log_prob: float
    first: int
    tree: TokenTree
    branch: Branch


class Spotted(NamedTuple):
    """A listed word that may begin at token number `first`, with the `attention` of what would follow it."""

    score: float
    text: str
    first: int
    attention: Floats


class WordSpotter:
    """Follows the likeliest listed words beside the transcript of one utterance, a token at each step."""

    def __init__(self, vocabulary: Vocabulary, spellings: tuple[str, ...]) -> None:
        self.spotted: list[Spotted] = []
        self._vocabulary, self._root = vocabulary, vocabulary.tree_of(spellings)
        self._followed: list[Candidate] = []

    @property
    def branches(self) -> list[Branch]:
        """The tokens that are to be decoded beside the transcript's next."""
        return [each.branch for each in self._followed]

    def advance(self, predictions: Sequence[Prediction], first_slot: int) -> None:
        """Takes what follows each of the `branches`, which were decoded in the slots from the first on."""
        followed, self._followed = self._followed, []
        for slot, (candidate, prediction) in enumerate(zip(followed, predictions, strict=True), first_slot):
            if text := candidate.tree.text:
                is_whole = np.exp(prediction.log_probs) @ self._vocabulary.ends_word
                if (score := candidate.score + math.log(is_whole + 1e-9)) > _LEAST_SCORE:
                    self.spotted.append(Spotted(score, text, candidate.first, prediction.attention))
            self._extend(candidate, prediction.log_probs, (*candidate.branch.before, slot))

    def begin(self, first: int, log_probs: Floats, written: Branch) -> None:
        """Starts on the words that could stand where the transcript has the token that is `written`."""
        doubt = -_FOR_DOUBT * float(log_probs[written.token])
        self._extend(Candidate(doubt, 0, first, self._root, written), log_probs, written.before)

    def _extend(self, candidate: Candidate, log_probs: Floats, before: tuple[int, ...]) -> None:
        likely = np.flatnonzero(log_probs > _LEAST_LOG_PROB - candidate.log_prob).tolist()
        for token in candidate.tree.branches.keys() & likely:
            # Tokens are numbered from the commonest, so by Zipf's law this undoes part of the preference.
            log_prob, rarity = float(log_probs[token]), _FOR_RARITY * math.log(token + 1)
            score, tree = candidate.score + log_prob + rarity, candidate.tree.branches[token]
            self._followed.append(
                Candidate(score, candidate.log_prob + log_prob, candidate.first, tree, Branch(token, before))
            )
        hopeful = (each for each in self._followed if each.tree.branches or each.score > _LEAST_SCORE)
        self._followed = heapq.nlargest(_MOST_FOLLOWED, hopeful, key=lambda each: each.score)
