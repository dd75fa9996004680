"""Policies and topics as the configuration states them."""

import re
import unicodedata
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from filterd.analysis.observations import Sensitivity
from filterd.classify import word_lists
from filterd.core.settings import Section
from filterd.inference.siglip_text import MAX_CHARACTERS
from filterd.policy.rules import Rule, Rules, is_rule_word

MAX_TOPICS = 64
_MAX_DESCRIPTIONS = 32
_MAX_RULES = 200
_MAX_MUTED = 2000
_MAX_MUTED_CHARACTERS = 60


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,39}", name):
        raise ValueError("a topic's name is up to 40 letters, digits, spaces, '_' and '-'")
    return name


def _description(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise ValueError(f"a description has 1 to {MAX_CHARACTERS} characters")
    return text


def _listed(given: Any) -> Any:
    if isinstance(given, str) and "," in given:
        raise ValueError("put several descriptions in a list, as in `[a spider, a snake]`")
    return [given] if isinstance(given, str) else given


def _split(given: Any) -> Any:
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple):
        return items
    if not all(isinstance(item, str) for item in items):
        raise ValueError("list words, and write list:NAME with no space after the colon")
    return [part for item in items for part in item.split(",") if part.strip()]


def _muted(given: str) -> str:
    entry = " ".join(unicodedata.normalize("NFC", given).lower().split())
    if entry.startswith(word_lists.PREFIX):
        if (name := entry.removeprefix(word_lists.PREFIX).strip()) not in word_lists.LISTS:
            raise ValueError(f"there is no list {name!r}; there is {', '.join(word_lists.LISTS)}")
        return word_lists.PREFIX + name
    if "*" in entry or len(entry) > _MAX_MUTED_CHARACTERS or not word_lists.words_of(entry):
        raise ValueError(f"write whole words, without stars, in up to {_MAX_MUTED_CHARACTERS} characters")
    return entry


_Muted = Annotated[str, AfterValidator(_muted)]
TopicName = Annotated[str, AfterValidator(_topic_name)]
Description = Annotated[str, AfterValidator(_description)]
_Descriptions = Annotated[
    tuple[Description, ...], Field(max_length=_MAX_DESCRIPTIONS), BeforeValidator(_listed)
]


class TopicSettings(Section):
    """A topic in plain words: what to `describe`, and what is `unlike` it and must not count."""

    describe: _Descriptions
    unlike: _Descriptions = ()

    @field_validator("describe")
    @classmethod
    def _not_empty(cls, describe: tuple[str, ...]) -> tuple[str, ...]:
        if not describe:
            raise ValueError("say what the topic looks like, as in `[a spider, a snake]`")
        return describe


class PolicySettings(Section):
    """One policy. `block` lists categories, labels, `genre:NAME` and `topic:NAME`; `rules` add set hours.

    `mute` lists words, phrases and `list:NAME`. A profile that has this policy may watch for `allowance_min`
    each day.
    """

    block: tuple[str, ...] = ("explicit",)
    mute: Annotated[tuple[_Muted, ...], Field(max_length=_MAX_MUTED), BeforeValidator(_split)] = ()
    rules: tuple[Rule, ...] = Field((), max_length=_MAX_RULES)
    timezone: ZoneInfo | None = None
    unjudged: Literal["block", "allow"] = "block"
    sensitivity: Sensitivity | None = None
    allowance_min: float | None = Field(None, ge=0, le=24 * 60)

    @field_validator("block", mode="before")
    @classmethod
    def _no_keys(cls, block: Any) -> Any:
        if isinstance(block, list) and any(isinstance(word, dict) for word in block):
            raise ValueError("write genre:NAME or topic:NAME, with no space after the colon")
        return block

    def without_curfews(self) -> PolicySettings:
        return self.model_copy(update={"rules": tuple(rule for rule in self.rules if not rule.is_curfew)})

    @property
    def all_rules(self) -> Rules:
        """Its `rules`, together with the genres and topics in `block`."""
        return Rules(filter(is_rule_word, self.block), self.rules, self.timezone)


BUILT_IN = {"default": PolicySettings(), "strict": PolicySettings(block=("explicit", "revealing"))}
