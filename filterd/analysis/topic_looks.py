"""Chooses the frames that are examined for topics: one of every shot, and more as a long shot changes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from filterd.analysis.sampler import Frame
from filterd.analysis.shots import ShotFinder
from filterd.core.picture import Image
from filterd.features.sample import embedding_of
from filterd.inference import siglip
from filterd.inference.embedding import Embedder

REACH_S = 2.5  # how far a look speaks for the video before it, within its shot
_LEAST_GAP_S = 0.4
_LONGEST_GAP_S = 10.0
_KEPT_S = 0.75
_CHANGE_BY_S = 0.45  # another picture differs by more than this; half as much is examined after two seconds


@dataclass(frozen=True, slots=True)
class TopicLook:
    """A frame to examine, as SigLIP takes it and as MobileNet sees it (`glance`).

    What it shows is taken to have been on from `since_s`. It `begins_shot` if that is where its shot began.
    """

    position_s: float
    since_s: float
    begins_shot: bool
    picture: Image
    glance: Image


class TopicLookScheduler:
    """Chooses the looks for one unbroken run of frames. MobileNet tells how much a shot has changed.

    A frame that has changed is kept until the shot finder has passed it, so that a block can begin at a cut.
    """

    def __init__(self, embedder: Embedder, start_s: float) -> None:
        self._embedder = embedder
        self._finder = ShotFinder()
        self._unseen_since_s: float | None = start_s  # the start of a shot that has had no look
        self._changed: Frame | None = None
        self._looked_s = -math.inf
        self._glance: Image | None = None

    def step(self, frame: Frame) -> TopicLook | None:
        """Takes the next frame, and returns a look if one is due."""
        self._note(each.position_s for each in self._finder.step(frame.position_s, frame.thumb))
        waited_s = frame.position_s - self._looked_s
        if not self._changed and self._unseen_since_s is not None:
            return self._look(frame, frame) if waited_s >= _LEAST_GAP_S else None
        if not self._changed and (waited_s >= _LONGEST_GAP_S or self._has_changed(frame, waited_s)):
            self._changed = frame
        if changed := self._changed:
            next_is_late = frame.position_s + frame.picture.duration_s > changed.position_s + _KEPT_S
            if next_is_late or self._finder.settled_until > changed.position_s:
                return self._look(changed, frame)
        return None

    def finish(self, last: Frame) -> list[TopicLook]:
        """Returns the looks that are still due."""
        self._note(each.position_s for each in self._finder.finish())
        looks = [self._look(self._changed, last)] if self._changed else []
        return looks if self._unseen_since_s is None else [*looks, self._look(last, last)]

    def look_again(self, position_s: float) -> None:
        """Brings a look about, as if a shot began here."""
        if self._unseen_since_s is None:
            self._unseen_since_s = position_s

    def _note(self, boundaries_s: Iterable[float]) -> None:
        for position_s in boundaries_s:
            if position_s > self._looked_s:
                self.look_again(position_s)

    def _has_changed(self, frame: Frame, waited_s: float) -> bool:
        if not frame.samples or frame.latest_sample.view is None or self._glance is None:
            return False
        change = 1 - float(embedding_of(frame.latest_sample, self._embedder).direction @ self._glance)
        return change * max(waited_s, 1) >= _CHANGE_BY_S

    def _look(self, frame: Frame, newest: Frame) -> TopicLook:
        since_s, begins_shot = self._looked_s, False
        if self._unseen_since_s is not None and self._unseen_since_s <= frame.position_s:
            since_s, begins_shot, self._unseen_since_s = self._unseen_since_s, True, None
        self._looked_s, self._changed = frame.position_s, None
        self._glance = self._embedder.embed(frame.view).direction
        picture = frame.picture.part(frame.content, siglip.TRAINED_SIDE_PX, siglip.TRAINED_SIDE_PX)
        since_s = min(max(since_s, newest.position_s - REACH_S), frame.position_s)
        return TopicLook(frame.position_s, since_s, begins_shot, picture, self._glance)
