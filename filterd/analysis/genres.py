"""Genres as evidence: a stream is cut into shots, and the genre tree reads each stretch of them."""

import math
from collections.abc import Callable
from functools import partial

from filterd.analysis.evidence import SHED_GENRE, Evidence, EvidenceKind, Output, StreamContext
from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.sampler import Frame
from filterd.analysis.stretches import DELAY_S, StretchSamples, StretchTracker
from filterd.classify.genre_tree import GenreModel
from filterd.classify.programme import ProgrammeGenre
from filterd.core.events import Event, Genre
from filterd.features.genre.stretch import Stretch
from filterd.inference.embedding import Embedder

GENRE = "genre"
PREFIX = "genre:"
_FAILED = Finding(Rank.UNJUDGED, model=GENRE)


class GenreTracker(StretchTracker):
    """Reports the shots of one stream and their genres. With no model, or while `paused`, only the shots."""

    def __init__(self, model: GenreModel | None, embedder: Embedder | None) -> None:
        super().__init__(self._read_genre)
        self.paused = False
        self.on_stretch: Callable[[StretchSamples, Stretch, Genre], None] = lambda *_: None
        self._model = model
        self._embedder = embedder
        self._programme = ProgrammeGenre()

    def _read_genre(self, span: StretchSamples) -> list[Event]:
        if self._model is None or self.paused:
            return []
        stretch = Stretch(span.samples, span.boundary_ages_s, self._embedder)
        reading = self._model.read(stretch.feature) if span.samples else None
        genre = self._programme.add(reading, span.start_s, span.end_s, span.begins_shot)
        self.on_stretch(span, stretch, genre)
        return [genre]


class GenreEvidence(Evidence):
    """Observes the genre of every stretch, whichever it is, since a rule may allow only some.

    Under overload genres are left out, unless somebody is interested in them.
    """

    def __init__(self, model: GenreModel, embedder: Embedder | None, context: StreamContext) -> None:
        self._context = context
        self._tracker = GenreTracker(model, embedder)
        self._tracker.on_stretch = lambda *stretch: context.on_stretch(*stretch)

    def step(self, frame: Frame) -> list[Output]:
        self._tracker.paused = self._context.shed >= SHED_GENRE and not self.interests
        with self._context.costs.of(GENRE):
            return self._with_observations(self._tracker.step(frame))

    def finish(self, end_s: float) -> list[Output]:
        return self._with_observations(self._tracker.finish(end_s))

    def decided_until(self, interest: Interest) -> float:
        return self._tracker.decided_until

    def _with_observations(self, events: list[Event]) -> list[Output]:
        outputs: list[Output] = [*events]
        for genre in events:
            if isinstance(genre, Genre):
                finding = _FAILED if math.isnan(genre.shot_confidence) else genre_finding(genre)
                outputs += (Observation(each, finding, genre.start, genre.end) for each in self.interests)
        return outputs


def genre_finding(genre: Genre) -> Finding:
    """Returns the finding about the stretch's own shot, and not about the programme."""
    return Finding(Rank.GENRE, genre.shot_genre, genre.shot_confidence, model=GENRE, path=genre.shot_path)


def genre_kind(
    model: GenreModel, embedder: Embedder | None, require: Callable[[str], object]
) -> EvidenceKind:
    """Returns the kind of evidence whose labels are the nodes of the model's tree, as `genre:NAME`."""
    labels = dict.fromkeys(PREFIX + genre for genre in model.genres)
    return EvidenceKind(GENRE, labels, DELAY_S, partial(GenreEvidence, model, embedder), require)
