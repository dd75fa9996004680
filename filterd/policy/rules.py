"""Rules that block genres and topics, or allow only some genres, always or at set hours."""

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from filterd.analysis import genres, topics
from filterd.analysis.observations import Finding, Rank
from filterd.classify.genre_tree import OTHER
from filterd.core.events import CURFEW
from filterd.policy.schedule import Schedule

SURE = 0.8  # the confidence at which a genre lifts an `allow_only`


def is_rule_word(word: str) -> bool:
    """Returns whether a word of a policy's `block` names a genre or a topic."""
    return word.lower().startswith((genres.PREFIX, topics.PREFIX))


def _word(given: str) -> str:
    """Returns `genre:NAME` or `topic:NAME`. A name alone is a genre's."""
    given = given.strip().lower()
    prefix = topics.PREFIX if given.startswith(topics.PREFIX) else genres.PREFIX
    return prefix + given.removeprefix(prefix).strip()


def _words(given: Any) -> tuple[str, ...]:
    items = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("write genre:NAME or topic:NAME, with no space after the colon")
    return tuple(_word(part) for item in items for part in item.split(","))


_Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class Rule(Schedule):
    """Genres and topics that are blocked, or genres that alone are allowed, during the hours of a schedule.

    A genre matches a shot's own or any node on its path. An empty `allow_only` allows nothing.
    """

    block: _Words = ()
    allow_only: _Words | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if bool(self.block) == (self.allow_only is not None):
            raise ValueError("a rule has either `block` or `allow_only`")
        if any(word.startswith(topics.PREFIX) for word in self.allow_only or ()):
            raise ValueError("`allow_only` takes genres; a topic can only be blocked")
        return self

    @property
    def is_curfew(self) -> bool:
        return self.allow_only == ()


class Rules:
    """All of a policy's rules on genres and topics. They only ever give reasons to block.

    With no `timezone`, hours are the machine's own. `genres` have their prefix, and `topics` do not.
    """

    def __init__(self, always_blocked: Iterable[str], rules: Iterable[Rule], timezone: tzinfo | None) -> None:
        always = tuple(sorted(always_blocked))
        self._rules = [Rule(block=always), *rules] if always else list(rules)
        self._timezone = timezone
        words = {word for rule in self._rules for word in rule.allow_only or rule.block}
        self.genres = frozenset(word for word in words if word.startswith(genres.PREFIX))
        self.topics = frozenset(word.removeprefix(topics.PREFIX) for word in words - self.genres)

    @property
    def need_genres(self) -> bool:
        """Whether any rule depends on genres. One that allows nothing names none."""
        return bool(self.genres) or any(rule.allow_only is not None for rule in self._rules)

    def curfew(self, now: datetime) -> str | None:
        """Returns a slate's reason if nothing is allowed at this time. It says when that ends, if it does."""
        curfews, local = [rule for rule in self._rules if rule.is_curfew], now.astimezone(self._timezone)
        if not any(rule.covers(local) for rule in curfews):
            return None
        days = [local.date() + timedelta(days=later) for later in range(8)]
        for end in sorted(datetime.combine(day, rule.end, local.tzinfo) for day in days for rule in curfews):
            if end > local and not any(rule.covers(end) for rule in curfews):
                day = "" if end - local < timedelta(days=1) else f"on {end:%A} "
                return f"{CURFEW}:{day}at {end.hour}:{end:%M}"
        return CURFEW

    def reason(self, finding: Finding, now: datetime) -> str | None:
        """Returns why video of this genre or topic is blocked at this time, if it is."""
        prefix = topics.PREFIX if finding.rank == Rank.TOPIC else genres.PREFIX
        words = [prefix + name for name in (finding.label, *reversed(finding.path)) if name]
        local = now.astimezone(self._timezone)
        for rule in self._rules:
            if rule.covers(local):
                if blocked := [word for word in words if word in rule.block]:
                    return blocked[0]
                if rule.allow_only is not None and finding.rank == Rank.GENRE:
                    if set(words).isdisjoint(rule.allow_only):
                        return words[0]
                    if (finding.score or 0) < SURE and prefix + OTHER not in rule.allow_only:
                        return prefix + OTHER
        return None
