"""Plays measured clips through a genre model, as a stream would, and scores what it says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from filterd.classify.ad_breaks import AdBreaks, BreakSigns
from filterd.classify.genre_tree import OTHER, GenreModel, GenreReading
from filterd.classify.programme import ProgrammeGenre
from filterd.core.events import Genre
from filterd.training.genre_choosers import CANDIDATES, Candidate
from filterd.training.genre_examples import Examples
from filterd.training.genre_growth import FEWEST_SOURCES, grow


@dataclass(frozen=True)
class ClipResult:
    """What a model said of one clip.

    `truth` is its label, or the nearest thing to it that the model can say.
    """

    clip: int
    truth: str
    events: list[Genre]
    readings: list[GenreReading | None]

    @property
    def answer(self) -> str:
        """The genre that lasted longest."""
        seconds: dict[str, float] = defaultdict(float)
        for event in self.events:
            seconds[event.genre] += event.end - event.start
        return max(seconds, key=seconds.__getitem__)

    @property
    def answer_without_other(self) -> str:
        """The named genre that was likeliest over the clip, as when `other` is not on offer."""
        evidence: dict[str, float] = defaultdict(float)
        for event, reading in zip(self.events, self.readings, strict=True):
            for genre, probability in reading.probabilities.items() if reading else ():
                evidence[genre] += (genre != OTHER) * probability * (event.end - event.start)
        return max(evidence, key=evidence.__getitem__, default=OTHER)

    def share_of_shots(self, genre: str) -> float:
        """Returns the share of the clip's time whose shots have this genre, which is what rules act on."""
        seconds = [event.end - event.start for event in self.events]
        return float(np.average([event.shot_genre == genre for event in self.events], weights=seconds))


def play(model: GenreModel, examples: Examples, clip: int) -> ClipResult:
    breaks, programme = AdBreaks(model), ProgrammeGenre()
    events, readings = [], []
    for row in examples.originals(clip):
        start_s, end_s, begins_shot, _ = examples.spans[row].tolist()
        features = partial(examples.feature, row)
        readings.append(reading := None if features("pace") is None else model.read(features))
        reading = reading and breaks.weigh(reading, start_s, end_s, BreakSigns())
        events.append(programme.add(reading, start_s, end_s, bool(begins_shot)))
    reported = {node.genre for _, node in model.root.walk()}
    truth = next((label for label in reversed(examples.clips[clip].labels) if label in reported), OTHER)
    return ClipResult(clip, truth, events, readings)


def cross_validate(
    examples: Examples, folds: int, candidates: Sequence[Candidate] = CANDIDATES, seed: int = 0
) -> Iterator[tuple[GenreModel, list[ClipResult]]]:
    """Yields each fold's model and its results.

    Each fold grows its own tree, and chooses its own features and calibration.
    """
    # A label with just enough sources in all has fewer in a fold, and must still be tested.
    fewest = FEWEST_SOURCES * (folds - 1) // folds - 1
    for fit, test in examples.folds(np.arange(len(examples.clips)), examples.genres, folds, seed):
        model = grow(examples, fit, candidates, fewest).model
        yield model, [play(model, examples, clip) for clip in test]


def recalls(results: Sequence[ClipResult], with_other: bool = True) -> dict[str, float]:
    """Returns the share of each genre's clips that were named right. Their mean is the balanced accuracy."""
    right = defaultdict(list)
    for result in results:
        if with_other or result.truth != OTHER:
            answer = result.answer if with_other else result.answer_without_other
            right[result.truth].append(answer == result.truth)
    return {genre: float(np.mean(right[genre])) for genre in sorted(right)}


def calibration(results: Sequence[ClipResult]) -> list[tuple[float, float]]:
    """Returns stated confidence against the share of time that was right, in up to five bands.

    Genres weigh alike.
    """
    truths = [result.truth for result in results]
    peers = {truth: truths.count(truth) for truth in set(truths)}
    stated, right, weight = np.transpose(
        [
            (
                event.shot_confidence,
                event.shot_genre == result.truth,
                (event.end - event.start) / result.events[-1].end / peers[result.truth],
            )
            for result in results
            for event in result.events
        ]
    )
    band = np.digitize(stated, [0.4, 0.6, 0.8, 0.95])
    return [
        (
            float(np.average(stated[inside], weights=weight[inside])),
            float(np.average(right[inside], weights=weight[inside])),
        )
        for inside in (band == number for number in np.unique(band))
    ]
