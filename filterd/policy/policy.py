"""A policy's settings, checked against the models that must carry it out."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches

from filterd.analysis.score_sum import REACH_S, THRESHOLDS, Thresholds
from filterd.classify.episode_model import EpisodeModel
from filterd.core.errors import ConfigError
from filterd.core.events import Episode, Event, Genre
from filterd.policy.ledger import NOT_JUDGED, Cause, Rank
from filterd.policy.rules import PREFIX, GenreRules
from filterd.policy.settings import PolicySettings, Sensitivity

_STRETCH_DELAY_S = 4.6  # an episode, or a stretch of a shot with the look-ahead that finds its cut


@dataclass(frozen=True, slots=True)
class Policy:
    """`reasons` maps each forbidden detector label to the word in `block` that forbids it.

    `episodes` is the episode model if the policy forbids its category. `genres` is None if no rule names one.
    """

    name: str
    reasons: Mapping[str, str]
    thresholds: Thresholds
    allows_unjudged: bool
    episodes: EpisodeModel | None = None
    genres: GenreRules | None = None

    @property
    def delay_s(self) -> float:
        """The longest that `judged_until` trails the newest picture."""
        return _STRETCH_DELAY_S if self.episodes or self.genres else REACH_S

    def objection(self, event: Event, now: datetime) -> Cause | None:
        """Why the stretch that an event describes is blocked."""
        if isinstance(event, Episode) and self.episodes and math.isnan(event.score):
            return replace(NOT_JUDGED, model=self.episodes.name)
        if isinstance(event, Genre) and self.genres and math.isnan(event.shot_confidence):
            return replace(NOT_JUDGED, model="genre")
        if isinstance(event, Episode) and (model := self.episodes) and event.result == model.category:
            return Cause(Rank.EPISODE, event.result, event.score, model.threshold, model=model.name)
        if isinstance(event, Genre) and self.genres and (reason := self.genres.reason(event, now)):
            return Cause(Rank.GENRE, reason, event.shot_confidence, label=event.shot_genre, model="genre")
        return None


def compile_policy(
    name: str,
    settings: PolicySettings,
    sensitivity: Sensitivity,
    labels: Mapping[str, str | None],
    episodes: EpisodeModel,
    genres: Collection[str],
) -> Policy:
    """`labels` are the detectors', with their categories. `genres` are those that the genre model knows."""
    words = [word for word in settings.block if not word.lower().startswith(PREFIX)]
    rules = GenreRules({*settings.block} - {*words}, settings.rules, settings.timezone)
    known = {
        *labels,
        *filter(None, labels.values()),
        episodes.category,
        *(PREFIX + genre for genre in genres),
    }
    for word in (*words, *(PREFIX + genre for genre in rules.genres)):
        if word not in known:
            spellings = {other.lower(): other for other in known}
            guess = "".join(
                f"; did you mean {spellings[m]}?" for m in get_close_matches(word.lower(), spellings, 1)
            )
            raise ConfigError(f"policy {name}: no model gives {word!r}{guess}")
    return Policy(
        name,
        {label: word for word in words for label in labels if word in (label, labels[label])},
        THRESHOLDS[settings.sensitivity or sensitivity],
        settings.unjudged == "allow",
        episodes if episodes.category in words else None,
        rules if rules.genres or settings.rules else None,
    )
