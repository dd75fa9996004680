"""Genre accuracy, cross-validated by source, and how fast the retained genre follows a programme."""

import argparse
import math
import random
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.genre_corpus import genre_clips
from filterd.analysis.genre_tracker import GenreModels, GenreTracker
from filterd.analysis.sampler import Frame, Sampler
from filterd.classify.genre_tree import OTHER, GenreModel
from filterd.core.events import Genre
from filterd.features.genre.stretch import SCENE
from filterd.inference.hub import load_embedder
from filterd.inference.own_siglip import OwnSigLip
from filterd.inference.requests import Requests
from filterd.ingest.source import read_pictures
from filterd.policy.rules import SURE
from filterd.processes.pool import in_parallel
from filterd.training.dataset import UNCLEAR, Clip
from filterd.training.genre_examples import Examples, read_examples
from filterd.training.genre_results import calibration, cross_validate, recalls

FOLDS = 5
_DEALS = (101, 102, 103)  # seeds that played no part in choosing features or constants
_SEGMENT_S = 20.0
_IN_TIME_S = 8.0
_SIGLIP = OwnSigLip(None)
_REQUESTS = Requests(lambda _: _SIGLIP)


def examples_from_arguments(description: str) -> Examples:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    return read_examples(genre_clips(args.corpus), cache=args.cache, jobs=args.jobs)


def segments(model: GenreModel, clips: list[Clip], dice: random.Random) -> Iterator[tuple[str, float, list]]:
    """Plays one programme with a segment of each genre, joined from its clips, through the real tracker.

    Gives each segment's genre, its start, and its Genre events with the positions at which they came out.
    """
    sampler, tracker = Sampler(), GenreTracker(GenreModels([model], load_embedder(None), _REQUESTS))
    genres = sorted({clip.labels[-1] for clip in clips})
    end_s = 0.0
    for genre in dice.sample(genres, len(genres)):
        start_s, heard = end_s, []
        own = [clip for clip in clips if clip.labels[-1] == genre]
        for clip in dice.sample(own, len(own)):
            offset_s = end_s
            for picture in read_pictures(clip.path) if end_s < start_s + _SEGMENT_S else ():
                picture.position_s += offset_s
                end_s = picture.position_s + picture.duration_s
                heard += [
                    (picture.position_s, e)
                    for e in tracker.step(sampler.sample(Frame(picture)))
                    if isinstance(e, Genre)
                ]
        yield genre, start_s, [(at_s, event) for at_s, event in heard if event.end > start_s + 0.1]


def programmes(examples: Examples, folds: list) -> None:
    dice, delays, counts = random.Random(0), [], Counter()
    for model, outcomes in folds:
        _, *changes = segments(model, [examples.clips[outcome.clip] for outcome in outcomes], dice)
        for genre, start_s, heard in changes:
            own = [event for _, event in heard]
            delays.append(next((at_s - start_s for at_s, event in heard if event.genre == genre), math.inf))
            settled = [event for event in own if event.start > start_s + _IN_TIME_S]
            counts["seconds"] += sum(event.end - event.start for event in settled)
            counts["retained"] += sum(a.genre != b.genre for a, b in pairwise(settled))
            counts["shot"] += sum(a.shot_genre != b.shot_genre for a, b in pairwise(settled))
            if all(event.shot_genre == genre for event in own if event.start < start_s + _IN_TIME_S):
                counts["recognised"] += 1
                counts["in time"] += delays[-1] <= _IN_TIME_S
    in_time = sum(delay <= _IN_TIME_S for delay in delays)
    minutes = counts["seconds"] / 60
    print(
        f"\nOf {len(delays)} changes of genre, {in_time} came within "
        f"{_IN_TIME_S:.0f} s (median {median(delays):.1f} s) and {delays.count(math.inf)} never. Of the "
        f"{counts['recognised']} whose first shots were all named right, {counts['in time']} were in time.\n"
        f"Changes a minute within a segment: {counts['retained'] / minutes:.1f} in the retained genre, "
        f"{counts['shot'] / minutes:.1f} in the shots' own."
    )


def everyday(examples: Examples, outcomes: list) -> None:
    """What the clips of `everyday` are called, and how much video lifts `allow_only: [cartoon]`."""
    for name, genre in (("its manifest calls", OTHER), ("are model-labelled", UNCLEAR)):
        clips = [(examples.clips[each.clip], each) for each in outcomes if each.truth == OTHER]
        answers = Counter(o.answer for c, o in clips if "label" in c.columns and c.columns["genre"] == genre)
        shares = ", ".join(
            f"{answer} {count / answers.total():.1%}" for answer, count in answers.most_common()
        )
        print(f"Clips of `everyday` that {name} `other`: {shares}")

    def lifted(outcome) -> float:
        sure = [each.shot_genre == "cartoon" and each.shot_confidence >= SURE for each in outcome.events]
        return np.average(sure, weights=[each.end - each.start for each in outcome.events])

    own, rest = (
        fmean(lifted(o) for o in outcomes if (o.truth == "cartoon") == each) for each in (True, False)
    )
    print(f"`allow_only: [cartoon]` passes {own:.1%} of cartoons' time, and {rest:.1%} of the rest.")


def accuracy(examples: Examples, seeds: tuple[int, ...]) -> list:
    """Prints the figures over these deals, and returns their folds."""
    deals = in_parallel(lambda seed: [list(cross_validate(examples, FOLDS, seed=seed))], seeds, None, None)
    folds, outcomes = [], []
    print("| Deal | Six genres | Seven, with `other` |\n|---|---|---|")
    for number, deal in deals:
        tested = [outcome for _, fold in deal for outcome in fold]
        folds += deal
        outcomes += tested
        scores = (f"{fmean(recalls(tested, o).values()):.1%}" for o in (False, True))
        print(f"| {seeds[number]} |", " | ".join(scores), "|")
    print("| mean |", " | ".join(f"{fmean(recalls(outcomes, o).values()):.1%}" for o in (False, True)), "|")
    print("\nRecall:", ", ".join(f"{genre} {recall:.0%}" for genre, recall in recalls(outcomes).items()))
    print("Confidence, and share right:", ", ".join(f"{a:.2f}: {b:.2f}" for a, b in calibration(outcomes)))
    everyday(examples, outcomes)
    return folds


def main() -> None:
    examples = examples_from_arguments(__doc__)
    programmes(examples, accuracy(examples, _DEALS)[:FOLDS])
    print("\nWithout SigLIP:")
    accuracy(examples.without([SCENE]), _DEALS[:2])


if __name__ == "__main__":
    main()
