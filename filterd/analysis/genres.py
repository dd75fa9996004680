"""Genres as evidence."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from filterd.analysis.evidence import SHED_GENRE, Evidence, EvidenceKind, Output, StreamContext
from filterd.analysis.genre_tracker import GenreModels, GenreTracker, UnreadStretch
from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.pardons import GENRES_UNDER
from filterd.analysis.sampler import Frame
from filterd.analysis.stretches import DELAY_S
from filterd.core.events import Genre, Shot
from filterd.features.genre.stretch import SCENE
from filterd.inference.requests import Priority

GENRE = "genre"
PREFIX = "genre:"
_FAILED = Finding(Rank.UNJUDGED, model=GENRE)


class GenreEvidence(Evidence):
    """Observes the genre of every stretch, whichever it is, since a rule may allow only some.

    Under overload genres are left out, unless somebody is interested in them.
    """

    def __init__(self, models: GenreModels, context: StreamContext) -> None:
        self._context = context
        self._tracker = GenreTracker(models, context)
        self._needs_scenes = SCENE in models.trees[-1].networks

    def step(self, frame: Frame) -> list[Output]:
        self._tracker.paused = self._context.shed >= SHED_GENRE and not self.interests
        self._tracker.priority = Priority.RULE if self.interests or self._needs_scenes else Priority.REPORT
        with self._context.costs.of(GENRE):
            return list(self._outputs(self._tracker.step(frame)))

    def finish(self, end_s: float) -> list[Output]:
        return list(self._outputs(self._tracker.finish(end_s)))

    def decided_until(self, interest: Interest) -> float:
        return self._tracker.decided_until

    def _outputs(self, reports: Iterable[Genre | Shot | UnreadStretch]) -> Iterator[Output]:
        for report in reports:
            if isinstance(report, UnreadStretch):
                self._context.went_unanswered |= bool(self.interests)
                yield from (
                    Observation(each, _FAILED, report.start_s, report.end_s) for each in self.interests
                )
                continue
            yield report
            if isinstance(report, Genre):
                finding = _FAILED if math.isnan(report.shot_confidence) else genre_finding(report)
                finding = replace(finding, pardoned_for=self._pardoned_for(report))
                yield from (Observation(each, finding, report.start, report.end) for each in self.interests)

    def _pardoned_for(self, genre: Genre) -> frozenset[str]:
        matcher = self._context.pardons
        if not self.interests or not any(word.startswith(GENRES_UNDER) for word in matcher.pardons.lifts):
            return frozenset()
        lifted = matcher.lifted_over(genre.start, genre.end)
        return frozenset(word.removeprefix(GENRES_UNDER) for word in lifted if word.startswith(GENRES_UNDER))


def genre_finding(genre: Genre) -> Finding:
    """Returns the finding about the stretch's own shot, and not about the programme."""
    return Finding(Rank.GENRE, genre.shot_genre, genre.shot_confidence, model=GENRE, path=genre.shot_path)


def genre_kind(models: GenreModels, require: Callable[[str], object]) -> EvidenceKind:
    """Returns the kind of evidence whose labels are the nodes of the trees, as `genre:NAME`."""
    labels = dict.fromkeys(PREFIX + genre for genre in models.trees[0].genres)
    return EvidenceKind(GENRE, labels, DELAY_S, partial(GenreEvidence, models), require)
