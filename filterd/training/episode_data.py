"""The episodes of labelled clips, measured by the very tracker that serves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.sampler import Frame, Sampler
from filterd.classify.episode_model import UNRECOGNISED
from filterd.classify.model_files import Arrays
from filterd.core.errors import SourceError
from filterd.core.events import Episode
from filterd.core.picture import THUMB_SIZE, Box, Image, Picture, resize, thumb_of
from filterd.features.skin.appearance import Appearance
from filterd.features.skin.episode import EpisodeFeatures
from filterd.inference.detector import nudenet_path
from filterd.inference.hub import derived, load_embedder
from filterd.inference.two_stage_nudenet import TwoStageNudeNet
from filterd.ingest.source import read_pictures

_DIM = 0.4
_WHOLE = Box()


@dataclass(frozen=True, slots=True)
class AlteredPicture:
    """The part of a picture inside `box`, with its pixels changed."""

    picture: Picture
    change: Callable[[Image], Image]
    box: Box = _WHOLE

    @property
    def position_s(self) -> float:
        return self.picture.position_s

    @property
    def duration_s(self) -> float:
        return self.picture.duration_s

    @property
    def aspect(self) -> float:
        return self.picture.aspect * self.box.width / self.box.height

    @property
    def height(self) -> int:
        return round(self.picture.height * self.box.height)

    def thumb(self) -> Image:
        return thumb_of(self.rgb(*THUMB_SIZE))

    def rgb(self, width: int, height: int) -> Image:
        whole = self.picture.rgb(round(width / self.box.width), round(height / self.box.height))
        return self.change(resize(self.box.crop(whole), width, height))

    def part(self, box: Box, width: int, height: int) -> Image:
        return resize(box.crop(self.rgb(round(self.height * self.aspect), self.height)), width, height)


def _reshaped(picture: Picture) -> Picture:
    """Mirrors a picture, and cuts a wide one narrow and a narrow one wide, so that no format is learnt."""
    box = Box(0.18, 0.05, 0.82, 0.95) if picture.aspect > 1.5 else Box(0.05, 0.15, 0.95, 0.85)
    return AlteredPicture(picture, partial(cv2.flip, flipCode=1), box)


def _grey(rgb: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


COPIES: dict[str, Callable[[Picture], Picture]] = {
    "original": lambda picture: picture,
    "grey": partial(AlteredPicture, change=_grey),
    "dim": partial(AlteredPicture, change=partial(cv2.convertScaleAbs, alpha=_DIM)),
    "reshaped": _reshaped,
}


class _FeatureCollector:
    """A stand-in for the episode model, which keeps the features that it is asked to judge."""

    def __init__(self) -> None:
        self.seen: list[EpisodeFeatures] = []

    def judge(self, features: EpisodeFeatures) -> tuple[str, float]:
        self.seen.append(features)
        return UNRECOGNISED, 0.0


@cache
def load_appearance(models_dir: Path | None) -> Appearance:
    return Appearance(load_embedder(models_dir), TwoStageNudeNet(nudenet_path(), derived))


def measure(path: Path, embed: bool, models_dir: Path | None) -> Arrays:
    """Returns a row for each episode of each of `COPIES` of a clip. `span` is its start and end."""
    appearance = load_appearance(models_dir) if embed else None
    collector = _FeatureCollector()
    copies = [(alter, Sampler(), EpisodeTracker(collector, appearance)) for alter in COPIES.values()]
    rows = []
    picture = None
    for picture in read_pictures(path):
        for copy, (alter, sampler, tracker) in enumerate(copies):
            rows += [(copy, event) for event in tracker.step(sampler.sample(Frame(alter(picture))))]
    if picture is None:
        raise SourceError("none of its pictures can be decoded")
    for copy, (_, _, tracker) in enumerate(copies):
        rows += [(copy, event) for event in tracker.finish(picture.position_s + picture.duration_s)]
    return {
        "copy": np.array([copy for copy, _ in rows]),
        "span": np.array([(event.start, event.end) for _, event in rows if isinstance(event, Episode)]),
        "skin": np.array([features.skin for features in collector.seen], np.float32),
        "appearance": np.array([f.appearance if embed else () for f in collector.seen], np.float16),
    }
