"""Which of a playlist's groups are offered."""

import unicodedata
from fnmatch import fnmatchcase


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
        """Returns whether an entry with these group titles is offered.

        Each title may list several groups with `;` between them.
        """
        names = [_folded(name) for title in titles if title for name in (title, *title.split(";"))] or [""]
        hidden = self._among(self._hidden, names)
        return (self._chosen is None or self._among(self._chosen, names)) and not hidden

    def _among(self, patterns: tuple[str, ...], names: list[str]) -> bool:
        # Groups are often named like `[UK] Kids`, so brackets are plain text.
        matched = {p for p in patterns for name in names if fnmatchcase(name, _folded(p).replace("[", "[[]"))}
        self._matched |= matched
        return bool(matched)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
