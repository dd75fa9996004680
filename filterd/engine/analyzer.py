"""The engine: timestamped pictures in, events out."""

import math
from collections.abc import Callable
from datetime import datetime

from filterd.analysis.costs import StageCosts
from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.genres import GenreTracker, OnStretch
from filterd.analysis.labels import Inspector
from filterd.analysis.look_scheduler import LookScheduler
from filterd.analysis.sampler import Frame, Sampler, Tracker
from filterd.analysis.score_sum import ScoreSum
from filterd.classify.episode_model import NORMAL
from filterd.core.events import UNJUDGED, Episode, Event, Genre
from filterd.core.picture import Picture
from filterd.features.sample import Sample
from filterd.features.skin.regions import skin_share
from filterd.policy.ledger import NOT_JUDGED, BlockedSpan, Cause, Ledger
from filterd.policy.policy import Policy

SHED_GENRE = 1
SHED_OPTIONAL_LOOKS = 2
_INSTANT_S = 0.001
_ALERT_AFTER_EPISODE_S = 4.0
_ALERT_SKIN_SHARE = 0.5

OnLook = Callable[[float, Cause | None, Sample | None], None]  # a position, its finding, the newest sample


class Analyzer:
    """Judges one stream under one policy. Its owner raises `shed` under overload."""

    def __init__(
        self,
        policy: Policy,
        inspector: Inspector,
        episodes: EpisodeTracker,
        genres: GenreTracker,
        costs: StageCosts,
    ) -> None:
        self.policy = policy
        self.costs = costs
        self.shed = 0
        self._inspector = inspector
        self._genres = genres
        self._window = Sampler({"episodes": episodes, "genre": genres}, costs)
        self._deciding: list[Tracker] = [
            tracker for tracker, rules in ((episodes, policy.episodes), (genres, policy.genres)) if rules
        ]
        self._ledger: Ledger | None = None
        self._looks: LookScheduler | None = None
        self._gap: BlockedSpan | None = None
        self._now = datetime.min
        self._position_s = self._end_s = 0.0
        self._alert_until_s = -math.inf
        self._on_look: OnLook = lambda *_: None

    @property
    def judged_until(self) -> float:
        """Only advances. Each frame before it passed the change check and lies between two looks."""
        return self._ledger.judged_until if self._ledger else 0.0

    @property
    def looks(self) -> int:
        return self._inspector.looks

    def reason_at(self, position_s: float) -> str | None:
        """Why a position is blocked, or None. From `judged_until` on, that is only what is known so far."""
        return self._ledger.reason_at(position_s) if self._ledger else UNJUDGED

    def observe(self, on_look: OnLook, on_stretch: OnStretch) -> None:
        """For the archive. Both are called before the verdict on what they are shown is final."""
        self._on_look, self._genres.on_stretch = on_look, on_stretch

    def feed(self, picture: Picture, now: datetime) -> list[Event]:
        """`now` is the time of day, for schedules."""
        self._now = now
        self._position_s, self._end_s = picture.position_s, picture.position_s + picture.duration_s
        ledger = self._ledger = self._ledger or Ledger(self.policy.name, picture.position_s)
        if self._looks is None:
            self._close_gap(picture.position_s)
            evidence = ScoreSum(self.policy.thresholds, ledger, picture.position_s)
            self._looks = LookScheduler(self._inspector, evidence, self.costs, self._looked)
        with self.costs.of("change"):
            frame = Frame(picture)
        self._genres.paused = self.shed >= SHED_GENRE and not self.policy.genres
        events = self._window.step(frame)
        self._weigh(events, ledger)
        self._looks.step(frame, self._alert())
        decided_until = min(
            [self._looks.evidence.decided_until, *(each.decided_until for each in self._deciding)]
        )
        return [*ledger.advance(decided_until, self._position_s), *events]

    def interrupt(self) -> list[Event]:
        """Pictures were lost. Settles what came before; the time until the next picture is unjudged."""
        if self._ledger is None or self._looks is None:
            return []
        events = self._settle(self._position_s + _INSTANT_S)
        if not self.policy.allows_unjudged:
            self._gap = self._ledger.block(NOT_JUDGED, self.judged_until)
        return [*events, *self._ledger.advance(self.judged_until, self._position_s)]

    def finish(self, end_s: float = 0.0) -> list[Event]:
        """The video has ended. After an `interrupt`, `end_s` tells how far the lost pictures went."""
        if self._looks is None:
            self._end_s = max(self._end_s, end_s)
        self._close_gap(self._end_s)
        return self._settle(self._end_s)

    def _looked(self, position_s: float, seen: Cause | None) -> None:
        self._on_look(position_s, seen, self._window.latest)

    def _alert(self) -> bool:
        """Skin and doubtful episodes add looks. Nothing takes any away."""
        if self.shed >= SHED_OPTIONAL_LOOKS or self._window.latest is None:
            return False
        return self._position_s < self._alert_until_s or skin_share(self._window.latest) > _ALERT_SKIN_SHARE

    def _weigh(self, events: list[Event], ledger: Ledger) -> None:
        for event in events:
            if isinstance(event, Episode) and event.result != NORMAL:
                self._alert_until_s = event.end + _ALERT_AFTER_EPISODE_S
            if isinstance(event, Episode | Genre) and (cause := self.policy.objection(event, self._now)):
                ledger.block(cause, event.start, event.end)

    def _settle(self, end_s: float) -> list[Event]:
        if self._ledger is None:
            return []
        if self._looks is not None:
            self._looks.finish(end_s)
            self._looks = None
        events = self._window.finish(end_s)
        self._weigh(events, self._ledger)
        return [*self._ledger.advance(end_s, self._position_s), *events]

    def _close_gap(self, end_s: float) -> None:
        if self._gap is not None:
            self._gap.end_s, self._gap = end_s, None
