"""Rules that block genres, or allow only some, always or at set hours."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from filterd.analysis.genres import PREFIX
from filterd.analysis.observations import Finding
from filterd.policy.schedule import Schedule


def _names(given: Any) -> tuple[str, ...]:
    items = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("write a genre as genre:NAME, with no space after the colon")
    parts = (part.strip().lower() for item in items for part in item.split(","))
    return tuple(part.removeprefix(PREFIX).strip() for part in parts)


_Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class Rule(Schedule):
    """Genres that are blocked, or that alone are allowed, during the hours of a schedule.

    A name matches a shot's genre or any node on its path. An empty `allow_only` allows nothing.
    """

    block: _Names = ()
    allow_only: _Names | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if bool(self.block) == (self.allow_only is not None):
            raise ValueError("a rule has either `block` or `allow_only`")
        return self


class GenreRules:
    """All of a policy's rules on genres. They only ever give reasons to block.

    `always_blocked` holds names, with or without `genre:`. With no `timezone`, hours are the machine's own.
    """

    def __init__(self, always_blocked: Iterable[str], rules: Iterable[Rule], timezone: tzinfo | None) -> None:
        always = tuple(sorted(always_blocked))
        self._rules = [Rule(block=always), *rules] if always else list(rules)
        self._timezone = timezone
        self.genres = frozenset(name for rule in self._rules for name in rule.allow_only or rule.block)

    def reason(self, genre: Finding, now: datetime) -> str | None:
        """Returns why a shot of this genre is blocked at this time, if it is."""
        names = [name for name in (genre.label, *reversed(genre.path)) if name]
        local = now.astimezone(self._timezone)
        for rule in self._rules:
            if rule.covers(local):
                if blocked := [name for name in names if name in rule.block]:
                    return PREFIX + blocked[0]
                if rule.allow_only is not None and set(names).isdisjoint(rule.allow_only):
                    return f"{PREFIX}{genre.label}"
        return None
