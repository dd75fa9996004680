"""Whisper, which gives the words of an utterance and their times. Here is what its callers need to know."""

from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
LONGEST_S = 30.0
MOST_SPELLINGS = 16_000
_LANGUAGES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy
id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru
sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = frozenset(_LANGUAGES.split())

Size = Literal["tiny", "base", "small"]
Floats = NDArray[np.float32]
Sound = Floats
"""One channel at `RATE`, from -1 to 1."""


class SpokenWord(NamedTuple):
    """A word as Whisper spells it, and its span in seconds from the start of the utterance."""

    text: str
    start_s: float
    end_s: float


class Transcript(NamedTuple):
    """An utterance's `words`, and as `rivals` the listed words that may have been said in their place."""

    words: list[SpokenWord]
    rivals: list[SpokenWord]


class Recogniser(Protocol):
    """Anything that does Whisper's work. It raises ModelError if it cannot."""

    def recognise(
        self, sound: Sound, language: str, spellings: tuple[str, ...], within_s: float
    ) -> Transcript:
        """Transcribes an utterance. The rivals are among the `spellings`, and the likeliest comes first.

        Where the video does not wait, it gives up after `within_s`.
        """
