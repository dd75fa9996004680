"""Collects one stream's looks and shots for the archive, and hands a shot over once its verdict is final."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np

from filterd.analysis.observations import Finding
from filterd.analysis.stretches import StretchSamples
from filterd.config import ArchiveSettings
from filterd.core.events import Event, Genre, Shot
from filterd.core.picture import Image
from filterd.engine.analyzer import Analyzer
from filterd.features.genre.stretch import SCENE, Stretch
from filterd.features.sample import Sample, grey
from filterd.features.search.likeness import likeness, packed
from filterd.features.skin.regions import skin_share

MOST_STRETCHES = 3  # a longer shot is kept in pieces
SHORTEST_S = 0.5
_INSTANT_S = 0.002
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 75)


@dataclass(frozen=True, slots=True)
class LookRecord:
    """One look, as the archive keeps it.

    `score` is the strongest among the labels that the policy forbids, and `skin` the share of skin colour.
    """

    position_s: float
    score: float
    label: str | None
    skin: float


@dataclass(frozen=True, slots=True)
class AllowedShot:
    """A shot that the policy allowed, with its genre and what the search needs of it.

    `frames` are five grey samples a second, to find the moving object in. They are never stored. `scene`
    is SigLIP's vector, if it could be had.
    """

    start_s: float
    end_s: float
    genre: str
    path: tuple[str, ...]
    confidence: float
    likeness: bytes
    jpeg: bytes | None = None
    frames: Image | None = None
    scene: bytes | None = None


@dataclass(frozen=True, slots=True)
class ArchiveBatch:
    """The looks and shots that a recorder hands over. `failure` tells why it had to drop something."""

    looks: tuple[LookRecord, ...]
    shots: tuple[AllowedShot, ...]
    failure: str | None = None


@dataclass(slots=True)
class _HeldStretch:
    """What is held of one stretch of a shot. `ends_shot` becomes known later than the rest."""

    genre: Genre
    begins_shot: bool
    positions_s: list[float]
    vector: Image | None
    views: list[Image]
    frames: list[Image]
    scene: Image | None
    scene_position_s: float
    ends_shot: bool = False


class ShotRecorder:
    """Collects the looks and the allowed shots of one stream.

    It runs on the stream's own thread, and so computes next to nothing that the analysis has not. A stretch
    that a block touches is dropped whole. The allowed ones of a shot are joined. A fault in here costs the
    shots that are held, and never the analysis.
    """

    def __init__(self, analyzer: Analyzer, settings: ArchiveSettings, thumbnails: bool) -> None:
        self._judge, self._settings, self._thumbnails = analyzer.judge, settings, thumbnails
        self._looks: list[LookRecord] = []
        self._unjudged: deque[_HeldStretch] = deque()
        self._allowed: list[_HeldStretch] = []
        self._failure: str | None = None
        analyzer.context.keeps_scenes = settings.shots
        analyzer.context.on_look = self._contained()(self._looked)
        analyzer.context.on_stretch = self._contained()(self._classified)

    def take(self, events: Iterable[Event]) -> ArchiveBatch:
        """Returns what is ready for the archive. `events` are all of the analyzer's since the last call."""
        shots = []
        with self._contained():
            shots = self._finished_shots(events)
        archive_batch = ArchiveBatch(tuple(self._looks), tuple(shots), self._failure)
        self._looks, self._failure = [], None
        return archive_batch

    @contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failure = f"a shot could not be recorded: {error!r}"
            self._unjudged.clear()
            self._allowed.clear()

    def _finished_shots(self, events: Iterable[Event]) -> list[AllowedShot]:
        if held := self._unjudged or self._allowed:
            last = held[-1]
            last.ends_shot |= any(isinstance(event, Shot) and event.end >= last.genre.end for event in events)
        shots = []
        while self._unjudged and self._unjudged[0].genre.end <= self._judge.judged_until:
            part = self._unjudged.popleft()
            allowed = not any(map(self._judge.reason_at, part.positions_s))
            if not allowed or not self._goes_on_with(part):
                shots += self._close()
            if allowed:
                if self._judge.reason_at(
                    part.scene_position_s
                ):  # it stood for a like picture that is blocked
                    part.scene = None
                self._allowed.append(part)
        if self._allowed and (self._allowed[-1].ends_shot or len(self._allowed) == MOST_STRETCHES):
            shots += self._close()
        return shots

    def _looked(self, position_s: float, seen: Finding | None, sample: Sample) -> None:
        score, label = (seen.score or 0.0, seen.label) if seen else (0.0, None)
        self._looks.append(LookRecord(position_s, score, label, skin_share(sample)))

    def _classified(self, span: StretchSamples, stretch: Stretch, genre: Genre) -> None:
        if not self._settings.shots:
            return
        samples = span.samples
        ends_s = span.start_s, max(span.start_s, span.end_s - _INSTANT_S)
        part = _HeldStretch(
            genre,
            span.begins_shot,
            [*ends_s, *(sample.position_s for sample in samples)],
            likeness(stretch.feature) * len(samples) if samples else None,
            [sample.view for sample in samples if self._thumbnails and sample.view is not None],
            [grey(sample) for sample in samples[::2] if self._settings.sketches],
            stretch.computed.get(SCENE),
            stretch.scene_position_s,
        )
        self._unjudged.append(part)

    def _goes_on_with(self, part: _HeldStretch) -> bool:
        parts = self._allowed
        return (
            0 < len(parts) < MOST_STRETCHES
            and parts[-1].genre.end == part.genre.start
            and not part.begins_shot
        )

    def _close(self) -> list[AllowedShot]:
        parts, self._allowed = self._allowed, []
        vectors = [part.vector for part in parts if part.vector is not None]
        if not vectors or parts[-1].genre.end - parts[0].genre.start < SHORTEST_S:
            return []
        genre = parts[-1].genre
        views, frames = [v for part in parts for v in part.views], [f for part in parts for f in part.frames]
        scenes = [part.scene for part in parts if part.scene is not None]
        shot = AllowedShot(
            parts[0].genre.start,
            genre.end,
            genre.shot_genre,
            genre.shot_path,
            genre.shot_confidence,
            packed(np.sum(vectors, axis=0)),
            _jpeg(views[len(views) // 2]) if views else None,
            np.array(frames) if frames else None,
            packed(np.sum(scenes, axis=0)) if scenes else None,
        )
        return [shot]


def _jpeg(rgb: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
