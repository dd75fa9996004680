"""A policy's settings, checked against the models that must carry it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from filterd.errors import ConfigError
from filterd.policy.evidence import REACH_S, THRESHOLDS, Thresholds
from filterd.policy.settings import PolicySettings, Sensitivity


@dataclass(frozen=True, slots=True)
class Policy:
    """`reasons` maps each forbidden detector label to the word in `block` that forbids it."""

    name: str
    reasons: Mapping[str, str]
    thresholds: Thresholds
    allows_unjudged: bool

    @property
    def delay_s(self) -> float:
        """The longest that `judged_until` trails the newest picture."""
        return REACH_S


def compile_policy(
    name: str, settings: PolicySettings, sensitivity: Sensitivity, labels: Mapping[str, str | None]
) -> Policy:
    known = {*labels, *filter(None, labels.values())}
    for word in settings.block:
        if word not in known:
            guess = "".join(f"; did you mean {match}?" for match in get_close_matches(word, known, 1))
            raise ConfigError(f"policy {name}: no model gives {word!r}{guess}")
    reasons = {label: word for word in settings.block for label in labels if word in (label, labels[label])}
    return Policy(
        name, reasons, THRESHOLDS[settings.sensitivity or sensitivity], settings.unjudged == "allow"
    )
