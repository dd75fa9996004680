"""Policies as the configuration states them."""

from typing import Literal
from zoneinfo import ZoneInfo

from filterd.analysis.observations import Sensitivity
from filterd.core.settings import Section
from filterd.policy.rules import Rule


class PolicySettings(Section):
    """One policy. `block` lists categories, labels and `genre:NAME`; `rules` add genres at set hours."""

    block: tuple[str, ...] = ("explicit",)
    rules: tuple[Rule, ...] = ()
    timezone: ZoneInfo | None = None
    unjudged: Literal["block", "allow"] = "block"
    sensitivity: Sensitivity | None = None


BUILT_IN = {"default": PolicySettings(), "strict": PolicySettings(block=("explicit", "revealing"))}
