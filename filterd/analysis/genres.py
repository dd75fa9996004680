"""Reports the shots of a stream and their genres."""

from collections.abc import Callable

from filterd.analysis.stretches import StretchSamples, StretchTracker
from filterd.classify.genre_tree import GenreModel
from filterd.classify.programme import ProgrammeGenre
from filterd.core.events import Event, Genre
from filterd.features.genre.stretch import Stretch
from filterd.inference.embedding import Embedder

OnStretch = Callable[[StretchSamples, Stretch, Genre], None]


class GenreTracker(StretchTracker):
    """With no model, or while `paused`, it reports shots alone."""

    def __init__(self, model: GenreModel | None, embedder: Embedder | None) -> None:
        super().__init__(self._classify)
        self.paused = False
        self.on_stretch: OnStretch = lambda *_: None
        self._model = model
        self._embedder = embedder
        self._programme = ProgrammeGenre()

    def _classify(self, span: StretchSamples) -> list[Event]:
        if self._model is None or self.paused:
            return []
        stretch = Stretch(span.samples, span.boundary_ages_s, self._embedder)
        reading = self._model.read(stretch.feature) if span.samples else None
        genre = self._programme.add(reading, span.start_s, span.end_s, span.begins_shot)
        self.on_stretch(span, stretch, genre)
        return [genre]
