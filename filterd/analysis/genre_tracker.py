"""Cuts a stream into shots, and has the genre tree read each stretch of them."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from filterd.analysis.costs import StageCosts
from filterd.analysis.evidence import StreamContext
from filterd.analysis.sampler import Frame
from filterd.analysis.scenes import Scene
from filterd.analysis.stretches import DELAY_S, STRETCH_S, StretchSamples, StretchTracker
from filterd.classify.ad_breaks import AdBreaks, BreakSigns
from filterd.classify.genre_tree import GenreModel, GenreReading
from filterd.classify.programme import ProgrammeGenre
from filterd.core.events import Genre, Shot
from filterd.core.picture import Image
from filterd.features.genre.stretch import SCENE, Stretch
from filterd.inference.embedding import Embedder
from filterd.inference.requests import Priority, Requests, result_of


@dataclass(frozen=True, slots=True)
class GenreModels:
    """The genre trees, the best first, and the networks for their features.

    A later tree reads a stretch whose scene an earlier one needs and cannot have.
    """

    trees: Sequence[GenreModel]
    embedder: Embedder | None = None
    requests: Requests | None = None


@dataclass(frozen=True, slots=True)
class UnreadStretch:
    """A stretch that no tree could read."""

    start_s: float
    end_s: float


class _NotYetError(Exception):
    """SigLIP has yet to answer, so the stretch must be read again later."""


@dataclass(slots=True)
class _WaitingStretch:
    """A stretch that has ended, and is read as soon as its features are there."""

    span: StretchSamples
    signs: BreakSigns
    stretch: Stretch | None = None
    scene: Scene | None = None


class GenreTracker:
    """Reports the shots of one stream and their genres, in order. While `paused`, only the shots."""

    def __init__(self, models: GenreModels, context: StreamContext | None = None) -> None:
        self.paused = False
        self.priority = Priority.REPORT
        self._models, self._context = models, context or StreamContext(StageCosts())
        self._stretches = StretchTracker(self._closed)
        self._waiting: deque[_WaitingStretch | Shot] = deque()
        self._breaks, self._programme = AdBreaks(models.trees[0]), ProgrammeGenre()
        self._position_s = -math.inf

    @property
    def decided_until(self) -> float:
        """Where the first stretch begins that has not been reported."""
        starts_s = (each.span.start_s for each in self._waiting if isinstance(each, _WaitingStretch))
        return next(starts_s, self._stretches.decided_until)

    def step(self, frame: Frame) -> list[Genre | Shot | UnreadStretch]:
        self._context.break_signs.step(frame)
        self._waiting += self._stretches.step(frame)
        return self._report(frame.position_s)

    def finish(self, end_s: float) -> list[Genre | Shot | UnreadStretch]:
        self._waiting += self._stretches.finish(end_s)
        return self._report(math.inf)

    def _closed(self, span: StretchSamples) -> list[_WaitingStretch]:
        if self.paused:
            return []
        return [_WaitingStretch(span, self._context.break_signs.of(span) if span.samples else BreakSigns())]

    def _report(self, position_s: float) -> list[Genre | Shot | UnreadStretch]:
        self._position_s = position_s
        reports: list[Genre | Shot | UnreadStretch] = []
        while self._waiting:
            try:
                reports.append(first if isinstance(first := self._waiting[0], Shot) else self._genre(first))
            except _NotYetError:
                break
            self._waiting.popleft()
        return reports

    def _genre(self, waiting: _WaitingStretch) -> Genre | UnreadStretch:
        span, reading = waiting.span, None
        stretch = waiting.stretch = waiting.stretch or Stretch(
            span.samples, span.boundary_ages_s, self._models.embedder, lambda each: self._scene(each, waiting)
        )
        if span.samples:
            if (reading := self._read(stretch)) is None:
                return UnreadStretch(span.start_s, span.end_s)
            if self._context.keeps_scenes:
                stretch.feature(SCENE)
            reading = self._breaks.weigh(reading, span.start_s, span.end_s, waiting.signs)
        genre = self._programme.add(reading, span.start_s, span.end_s, span.begins_shot)
        self._context.on_stretch(span, stretch, genre)
        return genre

    def _read(self, stretch: Stretch) -> GenreReading | None:
        for tree in self._models.trees:
            reading = tree.read(stretch.feature)
            if not (SCENE in tree.networks and stretch.lacks(SCENE)):
                return reading
        return None

    def _scene(self, stretch: Stretch, waiting: _WaitingStretch) -> Image | None:
        if not waiting.scene and (requests := self._models.requests):
            waiting.scene = self._context.scenes.scene_of(stretch, requests, self.priority)
        if not waiting.scene:
            return None
        if not waiting.scene.vector.done() and self._position_s < waiting.span.end_s + DELAY_S - STRETCH_S:
            raise _NotYetError
        stretch.scene_position_s = waiting.scene.position_s
        return result_of(waiting.scene.vector)
