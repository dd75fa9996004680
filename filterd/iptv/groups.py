"""Which of a playlist's groups are offered."""

import re
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase, translate
from functools import lru_cache


class GroupFilter:
    """Applies the patterns of `groups` and `hide_groups`, and remembers which of them have matched."""

    def __init__(self, chosen: tuple[str, ...] | None, hidden: tuple[str, ...]) -> None:
        self._chosen, self._hidden = chosen, hidden
        self._matched: set[str] = set()

    @property
    def warnings(self) -> list[str]:
        """A warning for each pattern that matches nothing. It may be mistyped, and then hides nothing."""
        return [
            f"{key}: {pattern!r} matches no group"
            for key, patterns in (("groups", self._chosen or ()), ("hide_groups", self._hidden))
            for pattern in patterns
            if pattern not in self._matched
        ]

    def offers(self, *titles: str) -> bool:
        """Returns whether an entry with these group titles is offered."""
        names = _names_in(titles)
        hidden = self._among(self._hidden, names)
        return (self._chosen is None or self._among(self._chosen, names)) and not hidden

    def _among(self, patterns: tuple[str, ...], names: set[str]) -> bool:
        matched = {p for p in patterns for name in names if fnmatchcase(name, _glob(p))}
        self._matched |= matched
        return bool(matched)


@lru_cache(maxsize=1024)
def matcher(patterns: tuple[str, ...] | None) -> Callable[..., bool]:
    """Returns a test of whether any of some titles fits one of these patterns. Everything fits None."""
    if not patterns:
        return lambda *_: patterns is None
    expression = re.compile("|".join(translate(_glob(pattern)) for pattern in patterns))
    return lambda *titles: any(map(expression.match, _names_in(titles)))


def _names_in(titles: tuple[str, ...]) -> set[str]:
    """Returns the names in some titles, each of which may list several with `;` between them."""
    return set(map(_folded, {name for title in titles if title for name in (title, *title.split(";"))})) or {
        ""
    }


def _glob(pattern: str) -> str:
    """Groups are often named like `[UK] Kids`, so brackets are plain text."""
    return _folded(pattern).replace("[", "[[]")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
