"""Classifies and describes the clip or picture that a search starts from."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from filterd.analysis.sampler import track
from filterd.analysis.scenes import waiting_for_scenes
from filterd.analysis.stretches import StretchSamples, StretchTracker
from filterd.classify.genre_tree import GenreReading, load_genre_models
from filterd.core.errors import ModelError, SourceError
from filterd.core.events import Event
from filterd.core.picture import Image, Picture
from filterd.engine.settings import ModelsSettings
from filterd.features.genre.stretch import Stretch
from filterd.features.search.likeness import likeness, packed
from filterd.inference import hub
from filterd.inference.own_siglip import OwnSigLip
from filterd.ingest.address import Address
from filterd.ingest.media_input import MediaInput
from filterd.ingest.signatures import MediaKind
from filterd.ingest.source import Source
from filterd.ingest.stills import MAX_PICTURE_BYTES, picture_sequences

READ_S = 30.0


@dataclass(frozen=True, slots=True)
class ExampleQuery:
    """What a search by example compares the archive's shots with.

    `genres` holds probabilities, and need not list every genre.
    """

    genres: dict[str, float]
    likeness: bytes

    @classmethod
    def of(cls, stretches: Iterable[tuple[float, GenreReading, Image]]) -> ExampleQuery:
        """Averages stretches. Each has a weight, what the genre tree made of it, and its likeness."""
        weights, readings, vectors = zip(*stretches, strict=True)
        genres: defaultdict[str, float] = defaultdict(float)
        for weight, reading in zip(weights, readings, strict=True):
            for genre, probability in reading.probabilities.items():
                genres[genre] += probability * weight / sum(weights)
        return cls(dict(genres), packed(np.average(vectors, axis=0, weights=weights)))


def read_example(given: Path | bytes, models: ModelsSettings) -> ExampleQuery:
    """Describes the first `READ_S` of a file or an upload, with the models that the engine would choose."""
    embedder = None
    with suppress(ModelError):
        embedder = hub.load_embedder(models.dir)
    siglip = OwnSigLip(models.dir)
    with_scenes = models.scenes and not siglip.problem()
    model = load_genre_models(models.genre, embedder is not None, with_scenes)[0]
    scene_of = waiting_for_scenes(siglip)
    stretches: list[tuple[float, GenreReading, Image]] = []

    def read(span: StretchSamples) -> list[Event]:
        if span.samples:
            stretch = Stretch(span.samples, span.boundary_ages_s, embedder, scene_of)
            stretches.append((len(span.samples), model.read(stretch.feature), likeness(stretch.feature)))
        return []

    pictures = takewhile(lambda picture: picture.position_s < READ_S, _pictures(given))
    deque(track(pictures, StretchTracker(read)), maxlen=0)
    if not stretches:
        raise SourceError("it shows nothing but black")
    return ExampleQuery.of(stretches)


def _pictures(given: Path | bytes) -> Iterator[Picture]:
    with MediaInput(given if isinstance(given, bytes) else Address.of(given)) as media:
        if media.kind is MediaKind.PICTURE:
            yield from next(picture_sequences(media.whole(MAX_PICTURE_BYTES)))
        else:
            with Source(media) as source:
                yield from (picture for chunk in source.chunks() for picture in chunk.pictures)
