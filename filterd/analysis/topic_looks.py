"""Chooses the frames that are examined for topics: one of every shot, and more as a long shot changes."""

import math
from collections import deque
from dataclasses import dataclass

from filterd.analysis.sampler import Frame
from filterd.analysis.shots import Boundary, ShotFinder
from filterd.core.picture import Image
from filterd.inference import siglip
from filterd.inference.embedding import Embedder

REACH_S = 2.5  # how far a look speaks for the video before it, within its shot
_LEAST_GAP_S = 0.4
_LONGEST_GAP_S = 10.0
_KEPT_S = 0.75  # the longest that a frame of slow video waits
_GLANCE_EVERY_S = 0.29
_BLEND_S = 0.4  # what has changed without a cut may still be fading in
_CHANGE_BY_S = 0.5  # another picture differs by more than this; half as much is examined after two seconds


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

    Frames wait until the shot finder has passed them, so that a shot is examined on its first one.
    """

    def __init__(self, embedder: Embedder, start_s: float) -> None:
        self._embedder = embedder
        self._finder = ShotFinder()
        self._waiting: deque[Frame] = deque()
        self._boundaries: deque[Boundary] = deque([Boundary(start_s, "cut")])
        self._unseen_cuts_s: list[float] = []
        self._due_s = math.inf
        self._looked_s = self._glanced_s = -math.inf
        self._glance: Image | None = None

    def step(self, frame: Frame) -> list[TopicLook]:
        """Takes the next frame, and returns the looks that are due."""
        self._waiting.append(frame)
        self._boundaries += self._finder.step(frame.position_s, frame.thumb)
        next_s = frame.position_s + frame.picture.duration_s
        return self._release(max(self._finder.settled_until, next_s - _KEPT_S), frame.position_s - REACH_S)

    def finish(self, last: Frame) -> list[TopicLook]:
        """Returns the looks that are still due."""
        self._boundaries += self._finder.finish()
        looks = self._release(math.inf, earliest_s := last.position_s - REACH_S)
        return [*looks, self._look(last, earliest_s)] if self._due_s < math.inf else looks

    def look_again(self, position_s: float) -> None:
        """Brings a look about, as if there were a cut here."""
        if not self._boundaries and not self._unseen_cuts_s:
            self._boundaries.append(Boundary(position_s, "cut"))

    def _release(self, until_s: float, earliest_s: float) -> list[TopicLook]:
        looks = []
        while self._waiting and self._waiting[0].position_s < until_s:
            if self._is_due(frame := self._waiting.popleft()):
                looks.append(self._look(frame, earliest_s))
        return looks

    def _is_due(self, frame: Frame) -> bool:
        position_s = frame.position_s
        while self._boundaries and self._boundaries[0].position_s <= position_s:
            boundary = self._boundaries.popleft()
            if boundary.position_s <= self._looked_s:
                continue
            if boundary.transition == "cut":
                self._unseen_cuts_s.append(boundary.position_s)
                self._due_s = self._looked_s + _LEAST_GAP_S
            else:
                self._due_s = min(self._due_s, position_s + _BLEND_S)
        if self._due_s == math.inf and self._has_changed(frame):
            self._due_s = position_s + _BLEND_S
        return position_s + frame.picture.duration_s > min(self._due_s, self._looked_s + _LONGEST_GAP_S)

    def _has_changed(self, frame: Frame) -> bool:
        if self._glance is None or frame.position_s < self._glanced_s + _GLANCE_EVERY_S:
            return False
        self._glanced_s = frame.position_s
        change = 1 - float(self._embedder.embed(frame.view).direction @ self._glance)
        return change * max(frame.position_s - self._looked_s, 1) >= _CHANGE_BY_S

    def _look(self, frame: Frame, earliest_s: float) -> TopicLook:
        cuts_s, self._unseen_cuts_s = self._unseen_cuts_s, []
        since_s = min(max(cuts_s[0] if cuts_s else self._looked_s, earliest_s), frame.position_s)
        self._looked_s = self._glanced_s = frame.position_s
        self._due_s, self._glance = math.inf, self._embedder.embed(frame.view).direction
        picture = frame.picture.part(frame.content, siglip.TRAINED_SIDE_PX, siglip.TRAINED_SIDE_PX)
        return TopicLook(frame.position_s, since_s, len(cuts_s) == 1, picture, self._glance)
