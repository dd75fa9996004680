"""A policy, compiled from its settings against the kinds of evidence that must carry it out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches

from filterd.analysis.evidence import EvidenceKind
from filterd.analysis.genres import GENRE, PREFIX
from filterd.analysis.observations import Interest, Observation, Rank, Sensitivity
from filterd.core.errors import ConfigError
from filterd.core.events import UNJUDGED
from filterd.policy.rules import GenreRules
from filterd.policy.settings import PolicySettings


@dataclass(frozen=True, slots=True)
class Policy:
    """What one policy needs to have observed, and what it forbids. It holds no model.

    `words` maps each of its interests to the word in `block` that forbids each label. `delay_s` is the
    longest that a verdict can take.
    """

    name: str
    words: Mapping[Interest, Mapping[str, str]]
    genre_rules: GenreRules
    delay_s: float
    allows_unjudged: bool

    @property
    def interests(self) -> Collection[Interest]:
        return self.words.keys()

    def reason(self, observation: Observation, now: datetime) -> str | None:
        """Returns why the observed video is blocked at this time of day, if it is."""
        finding = observation.finding
        if observation.interest not in self.words:
            return None
        if finding.failed:
            return UNJUDGED
        if finding.rank == Rank.GENRE:
            return self.genre_rules.reason(finding, now)
        return self.words[observation.interest].get(finding.label or finding.category or "")

    def without_genres(self) -> Policy:
        """Returns this policy for still pictures, which have no genre."""
        return replace(self, words={each: words for each, words in self.words.items() if each.kind != GENRE})


def compile_policy(
    name: str, settings: PolicySettings, sensitivity: Sensitivity, kinds: Sequence[EvidenceKind]
) -> Policy:
    """Returns the policy, or raises a FilterdError if the kinds of evidence cannot carry it out."""
    words = [word for word in settings.block if not word.lower().startswith(PREFIX)]
    rules = GenreRules({*settings.block} - {*words}, settings.rules, settings.timezone)
    words += (PREFIX + genre for genre in rules.genres)
    _refuse_unknown(name, words, kinds)
    words_by_interest, delay_s = {}, 0.0
    for kind in kinds:
        labels = kind.labels
        forbidden = {label: word for word in words for label in labels if word in (label, labels[label])}
        # A rule that allows nothing names no genre.
        if forbidden or kind.always or (kind.name == GENRE and settings.rules):
            kind.require(f"policy {name}")
            interest = Interest(kind.name, frozenset(forbidden), settings.sensitivity or sensitivity)
            words_by_interest[interest], delay_s = forbidden, max(delay_s, kind.delay_s)
    return Policy(name, words_by_interest, rules, delay_s, settings.unjudged == "allow")


def _refuse_unknown(policy: str, words: list[str], kinds: Sequence[EvidenceKind]) -> None:
    known = {word for kind in kinds for pair in kind.labels.items() for word in pair if word}
    for word in words:
        if word not in known:
            spellings = {other.lower(): other for other in known}
            close = get_close_matches(word.lower(), spellings, 1)
            guess = f"; did you mean {spellings[close[0]]}?" if close else ""
            raise ConfigError(f"policy {policy}: no model gives {word!r}{guess}")
