"""Policies as the configuration states them."""

from typing import Literal

from filterd.settings import Section

Sensitivity = Literal["low", "normal", "high"]


class PolicySettings(Section):
    """`block` lists categories, detector labels and `genre:NAME`."""

    block: tuple[str, ...] = ("explicit",)
    unjudged: Literal["block", "allow"] = "block"
    sensitivity: Sensitivity | None = None


BUILT_IN = {"default": PolicySettings(), "strict": PolicySettings(block=("explicit", "revealing"))}
