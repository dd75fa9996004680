"""Finds listed words and phrases in text: whole words and their English inflections, in any case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from filterd.classify.model_files import SHIPPED

PREFIX = "list:"
LISTS = ("profanity",)
# Stars stand for the letters that subtitles, and sometimes Whisper, leave out.
_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f*]|['\u2019](?=[^\W_]))*")
_CLITIC = re.compile(r"'(s|ll|d|re|ve)$")
_DOUBLES = re.compile(r"(?:^|[^aeiou])[aeiou][^aeiouwxy]$")


class Match(NamedTuple):
    """A listed `entry`, and the characters of the text that have it."""

    entry: str
    start: int
    end: int


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_plain(word) for word in _WORD.findall(text))


def entries_of(given: Iterable[str]) -> tuple[str, ...]:
    """Returns the entries of a policy's `mute`: its own, and then those of the lists that it names."""
    own = [each for each in given if not each.startswith(PREFIX)]
    listed = (
        entry for each in given if each.startswith(PREFIX) for entry in _shipped(each.removeprefix(PREFIX))
    )
    return tuple(dict.fromkeys([*own, *listed]))


class WordList:
    """Entries, each a word or a phrase, made ready to be searched for.

    `spellings` has each as it is listed, and each single word in all its forms.
    """

    def __init__(self, entries: Iterable[str]) -> None:
        self._by_first: defaultdict[str, list[tuple[str, list[set[str]]]]] = defaultdict(list)
        spellings = []
        # The longest entry that fits is the one reported.
        for entry in sorted(entries, key=len, reverse=True):
            first, *rest = (_inflections(word) for word in words_of(entry))
            spellings += [entry] if rest else sorted(first)
            for form in first:
                self._by_first[form].append((entry, rest))
        self.spellings = tuple(spellings)

    def find(self, text: str) -> Iterator[Match]:
        found = list(_WORD.finditer(text))
        words = [_plain(each[0]) for each in found]
        for number, word in enumerate(words):
            candidates = (each for form in _spellings(word, self._by_first) for each in self._by_first[form])
            for entry, rest in candidates:
                following = words[number + 1 : number + 1 + len(rest)]
                if len(following) == len(rest) and all(map(_spellings, following, rest, strict=True)):
                    yield Match(entry, found[number].start(), found[number + len(rest)].end())
                    break

    def masked(self, text: str) -> str:
        """Returns the text with stars in place of the listed words."""
        letters = list(text)
        for _, start, end in self.find(text):
            letters[start:end] = re.sub(r"\S", "*", text[start:end])
        return "".join(letters)


@lru_cache(maxsize=256)
def word_list(entries: tuple[str, ...]) -> WordList:
    return WordList(entries)


@cache
def _shipped(name: str) -> Sequence[str]:
    return (SHIPPED / "word-lists" / f"{name}.txt").read_text("utf-8").splitlines()


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'")


def _spellings(word: str, forms: Collection[str]) -> list[str]:
    """Returns those of the forms that a word of the text may be."""
    if "*" not in word:
        return [each for each in (word, _CLITIC.sub("", word)) if each in forms]
    first, *_, last = word.split("*")
    # One star at the end is more often the mark of a footnote or of emphasis.
    if word.count("*") == 1 and not last:
        return _spellings(first, forms)
    return [
        form for form in forms if len(form) == len(word) and form.startswith(first) and form.endswith(last)
    ]


def _inflections(word: str) -> set[str]:
    """Returns a word with its plural, past and participle, by the regular rules of spelling.

    `-er` and `-y` make other words, as butter is no form of butt, and need entries of their own.
    """
    if len(word) < 3 or not word.isalpha():
        return {word}
    if word[-1] == "y" and word[-2] not in "aeiou":
        return {word, f"{word[:-1]}ies", f"{word[:-1]}ied", f"{word}ing", f"{word}in"}
    stems = {word.removesuffix("e") if not word.endswith("ee") else word}
    if _DOUBLES.search(word):  # a single syllable always doubles its consonant
        stems = {word + word[-1]} | (stems if len(re.findall("[aeiouy]+", word)) > 1 else set())
    plural = word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    forms = {word, plural, *(stem + ending for stem in stems for ending in ("ed", "ing", "in"))}
    return forms | ({f"{word}d"} if word.endswith("ee") else {f"{word}es"} if word.endswith("o") else set())
