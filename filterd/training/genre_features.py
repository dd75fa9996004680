"""Every genre feature of every stretch of a clip, as it is and as it might have been filmed."""

import zlib
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from filterd.analysis.sampler import track
from filterd.analysis.scenes import waiting_for_scenes
from filterd.analysis.stretches import StretchSamples, StretchTracker
from filterd.classify.model_files import Arrays
from filterd.core.errors import SourceError
from filterd.core.events import Event
from filterd.core.picture import Box, Image, fit, resize
from filterd.features.borders import VIEW_SIDE
from filterd.features.genre.stretch import FEATURES, NETWORKS, PACE_SPANS_S, Stretch
from filterd.features.sample import Sample
from filterd.inference.hub import load_embedder
from filterd.inference.own_siglip import OwnSigLip
from filterd.ingest.source import read_pictures

COPIES = 2
_RECUT = 0.35
_FILM_SHOT_S = (2, 6)
_ASPECTS = (16 / 9, 16 / 9, 4 / 3, 4 / 3, 1.0, 2.35)

shared_embedder = cache(load_embedder)
shared_siglip = cache(OwnSigLip)


def measure(path: Path, networks: Collection[str], models_dir: Path | None, copies: int = COPIES) -> Arrays:
    """Returns a row for each stretch (`copy` 0) and each altered copy of it. A missing feature is NaN.

    `networks` names those to measure among the features that need one.
    """
    embedder = shared_embedder(models_dir) if networks else None
    scenes_of = [waiting_for_scenes(shared_siglip(models_dir)) for _ in range(1 + copies)]
    wanted = {*FEATURES} - {*NETWORKS} | {*networks}
    random = np.random.default_rng(zlib.crc32(path.name.encode(errors="replace")) + path.stat().st_size)
    (editing,) = random.spawn(1)
    rows: list[dict[str, Image | None]] = []

    def record(span: StretchSamples) -> list[Event]:
        for copy in range(1 + copies if span.samples else 1):
            shown = _recut(_altered(span, random), editing) if copy else span
            stretch = Stretch(shown.samples, shown.boundary_ages_s, embedder, scenes_of[copy])
            row = {
                name: stretch.feature(name) if span.samples and name in wanted else None for name in FEATURES
            }
            rows.append(row | {"span": np.array([span.start_s, span.end_s, span.begins_shot, copy])})
        return []

    deque(track(read_pictures(path), StretchTracker(record)), maxlen=0)
    if not rows:
        raise SourceError("it has no picture")
    return {name: _stacked([row[name] for row in rows]) for name in rows[0]}


def _stacked(values: list[Image | None]) -> Image:
    width = max((len(value) for value in values if value is not None), default=1)
    return np.array([np.full(width, np.nan) if value is None else value for value in values], np.float32)


def _altered(span: StretchSamples, random: np.random.Generator) -> StretchSamples:
    """Returns a stretch with another length, frame rate, aspect, sharpness and exposure.

    It may also gain cuts up to the clip's start.
    """
    viewed = [index for index, sample in enumerate(span.samples) if sample.view is not None]
    length = int(random.integers(6, 60))
    first = max(0, min(int(random.choice(viewed)), len(span.samples) - length))
    samples = span.samples[first : first + length]
    hold = random.choice([1, 1, 1, 2])
    camera = _Camera(samples[0].rgb, random)
    altered = [
        Sample(
            sample.position_s,
            camera.sample(samples[index - index % hold].rgb),
            None if sample.view is None else camera.view(sample.view),
        )
        for index, sample in enumerate(samples)
    ]
    earlier = [span.end_s, span.end_s + random.uniform(1, 5)][: random.integers(3)]
    return replace(span, samples=tuple(altered), boundary_ages_s=(*span.boundary_ages_s, *earlier))


def _recut(span: StretchSamples, random: np.random.Generator) -> StretchSamples:
    """Sometimes gives a stretch a film's cuts.

    Most clips are one shot, so any editing would look like an advert.
    """
    recent_s = max(PACE_SPANS_S)
    ages_s = np.arange(random.random(), recent_s) * random.uniform(*_FILM_SHOT_S)
    faster = (ages_s < recent_s).sum() > sum(age_s < recent_s for age_s in span.boundary_ages_s)
    return replace(span, boundary_ages_s=tuple(ages_s)) if random.random() < _RECUT and faster else span


class _Camera:
    """A random framing, mirroring, exposure and sharpness, applied alike to all pictures of a stretch."""

    def __init__(self, example: Image, random: np.random.Generator) -> None:
        wanted = random.choice(_ASPECTS) / (example.shape[1] / example.shape[0])
        zoom = random.uniform(0.88, 1)
        width, height = zoom * np.clip([wanted, 1 / wanted], 0.7, 1)
        left, top = random.uniform(0, 1 - width), random.uniform(0, 1 - height)
        self._box = Box(left, top, left + width, top + height)
        growth = 1 / np.sqrt(width * height)
        self._size = round(example.shape[1] * width * growth), round(example.shape[0] * height * growth)
        self._mirror = random.choice([1, -1])
        self._side = min(VIEW_SIDE, int(random.integers(180, 460)))
        self._quality = int(random.integers(50, 100))
        self._levels = (255 * np.linspace(0, 1, 256) ** random.uniform(0.85, 1.18)).astype(np.uint8)

    def sample(self, rgb: Image) -> Image:
        return self._exposed(cv2.resize(self._box.crop(rgb), self._size))

    def view(self, rgb: Image) -> Image:
        cropped = self._box.crop(rgb)
        small = self._exposed(resize(cropped, *fit(cropped.shape[1] / cropped.shape[0], self._side)))
        _, packed = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, self._quality])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

    def _exposed(self, rgb: Image) -> Image:
        return cv2.LUT(cv2.flip(rgb, 1) if self._mirror < 0 else rgb, self._levels)
