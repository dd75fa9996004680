"""A policy, compiled from its settings against the kinds of evidence that must carry it out."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches

from filterd.analysis.evidence import EvidenceKind
from filterd.analysis.genres import GENRE
from filterd.analysis.observations import Interest, Observation, Rank, Sensitivity
from filterd.analysis.speech import SPEECH
from filterd.analysis.topics import PREFIX, TOPIC
from filterd.classify.topics import Topic
from filterd.classify.word_lists import entries_of
from filterd.core.errors import ConfigError
from filterd.core.events import UNJUDGED
from filterd.policy.rules import Rules, is_rule_word
from filterd.policy.settings import PolicySettings


@dataclass(frozen=True, slots=True)
class Policy:
    """What one policy needs to have observed, and what it forbids. It holds no model.

    `words` maps each of its interests to the word in `block` that forbids each label. `delay_s` is the
    longest that a verdict can take.
    """

    name: str
    words: Mapping[Interest, Mapping[str, str]]
    rules: Rules
    delay_s: float
    allows_unjudged: bool

    @property
    def interests(self) -> Collection[Interest]:
        return self.words.keys()

    @property
    def topics(self) -> list[Topic]:
        return [interest.topic for interest in self.words if interest.topic]

    @property
    def speech(self) -> Interest | None:
        """Its interest in the words that it mutes, if there are any."""
        return next((interest for interest in self.words if interest.words), None)

    def reason(self, observation: Observation, now: datetime) -> str | None:
        """Returns why the observed video is blocked at this time of day, if it is."""
        finding = observation.finding
        if observation.interest not in self.words:
            return None
        if observation.interest.words and (self.allows_unjudged or not finding.failed):
            return None
        if finding.failed:
            return UNJUDGED
        if self.name in finding.pardoned_for and not self.rules.curfew(now):
            return None
        if finding.rank in (Rank.GENRE, Rank.TOPIC):
            return self.rules.reason(finding, now)
        return self.words[observation.interest].get(finding.label or finding.category or "")

    def without_genres(self) -> Policy:
        """Returns this policy for still pictures, which have no genre."""
        return replace(self, words={each: words for each, words in self.words.items() if each.kind != GENRE})


def compile_policy(
    name: str,
    settings: PolicySettings,
    sensitivity: Sensitivity,
    kinds: Sequence[EvidenceKind],
    topics: Collection[Topic] = (),
) -> Policy:
    """Returns the policy, or raises a FilterdError if these `kinds` and `topics` cannot carry it out."""
    rules, sensitivity = settings.all_rules, settings.sensitivity or sensitivity
    words = [*(word for word in settings.block if not is_rule_word(word)), *rules.genres]
    known = {word for kind in kinds for pair in kind.labels.items() for word in pair if word}
    _refuse_unknown(name, words, known)
    _refuse_unknown_topics(name, rules.topics, {topic.name for topic in topics})
    words_by_interest: dict[Interest, Mapping[str, str]] = {}
    delay_s = 0.0
    for kind in kinds:
        labels = kind.labels
        forbidden = {label: word for word in words for label in labels if word in (label, labels[label])}
        interests = []
        if kind.name == TOPIC:
            interests = [
                Interest(TOPIC, frozenset(), sensitivity, t) for t in topics if t.name in rules.topics
            ]
        elif kind.name == SPEECH:
            interests = (
                [Interest(SPEECH, frozenset(), words=entries_of(settings.mute))] if settings.mute else []
            )
        elif forbidden or kind.always or (kind.name == GENRE and rules.need_genres):
            interests = [Interest(kind.name, frozenset(forbidden), sensitivity)]
        if interests:
            kind.require(f"policy {name}")
            words_by_interest |= dict.fromkeys(interests, forbidden)
            delay_s = max(delay_s, kind.delay_s)
    return Policy(name, words_by_interest, rules, delay_s, settings.unjudged == "allow")


def _refuse_unknown_topics(policy: str, names: Set[str], known: Set[str]) -> None:
    for name in sorted(names - known):
        raise ConfigError(
            f"policy {policy}: there is no {PREFIX}{name}; "
            f"describe it under `topics`, or choose from {', '.join(sorted(known))}"
        )


def _refuse_unknown(policy: str, words: list[str], known: Set[str]) -> None:
    for word in words:
        if word not in known:
            spellings = {other.lower(): other for other in known}
            close = get_close_matches(word.lower(), spellings, 1)
            guess = f"; did you mean {spellings[close[0]]}?" if close else "; a topic is written topic:NAME"
            raise ConfigError(f"policy {policy}: no model gives {word!r}{guess}")
