"""Search by example against a linear search: precision at 5 on the corpus, and time at 100,000 shots.

Every clip, in the archive and as a query, is classified by a genre tree that never saw its source. A result
counts if it is of the query's class. An optional second argument is the cache of `filterd train genre`.
"""

import math
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.search.drawing import corpus_sketches, hatched
from filterd.archive.recorder import AllowedShot
from filterd.archive.store import ArchiveStore
from filterd.features.search.likeness import likeness, packed
from filterd.features.search.outline import outline
from filterd.search.example import ExampleQuery
from filterd.search.ranking import SURE, ShotSearch
from filterd.training.genre_examples import read_clips, read_examples
from filterd.training.genre_results import cross_validate
from tests.support.scenes import Scene

_SEARCHES = {"one branch": 1e-9, "widening": SURE, "linear": math.inf}
_LARGE = 100_000


def described(corpus, cache):
    """Each clip, as a query, and its shots."""
    examples = read_examples(read_clips(corpus), cache=cache, jobs=1)
    for _, outcomes in cross_validate(examples, folds=3):
        for outcome in outcomes:
            stretches, shots = [], []
            rows = examples.originals(outcome.clip)
            for row, genre, reading in zip(rows, outcome.events, outcome.readings, strict=True):
                if examples.spans[row, 2]:
                    shots.append([])
                if reading:
                    seconds, vector = genre.end - genre.start, likeness(partial(examples.feature, row))
                    stretches.append((seconds, reading, vector))
                    shots[-1].append((genre, seconds * vector))
            yield (
                examples.clips[outcome.clip],
                ExampleQuery.of(stretches),
                [_shot(parts) for parts in shots if parts],
            )


def _shot(parts):
    first, last = parts[0][0], parts[-1][0]
    vector = packed(sum(vector for _, vector in parts))
    return AllowedShot(first.start, last.end, last.shot_genre, last.shot_path, last.shot_confidence, vector)


def precision(store, clips):
    """Of the five nearest clips. Classes with fewer than five other sources cannot score, and ask nothing."""
    by_path, sources = {str(clip.path): clip for clip, _, _ in clips}, defaultdict(set)
    with store.writing():
        for clip, _, shots in clips:
            sources[clip.columns["class"]].add(clip.group)
            for shot in shots:
                store.add_shot(str(clip.path), 0, shot)
    queries = [(clip, example) for clip, example, _ in clips if len(sources[clip.columns["class"]]) > 5]
    print(f"{len(queries)} queries; {len(clips)} clips of {sum(len(shots) for *_, shots in clips)} shots")
    for name, sure in _SEARCHES.items():
        search, right, compared = ShotSearch(), [], []
        for clip, example in queries:
            found = search.like(store, example, 40, sure)
            nearest = map(by_path.get, dict.fromkeys(shot["stream"] for shot in found["shots"]))
            others = [other for other in nearest if other.group != clip.group][:5]
            right.append(sum(other.columns["class"] == clip.columns["class"] for other in others) / 5)
            compared.append(found["compared"])
        print(f"  {name:10} precision at 5: {np.mean(right):.3f}, {np.mean(compared):.0f} shots compared")


def speed(store, clips):
    """The corpus's shots, repeated. Time is the processor's, once the descriptors are in memory."""
    shots, drawn = [shot for *_, shots in clips for shot in shots], outline(Scene().film())
    with store.writing():
        for number in range(_LARGE):
            shot = replace(shots[number % len(shots)], start_s=0)
            store.add_shot("large", number, shot)
            store.add_outline("large", number, 0, drawn)
    print(f"{_LARGE} shots, {store.size_bytes / _LARGE:.0f} bytes each")
    for name, sure in _SEARCHES.items():
        search = ShotSearch()
        _time(name, [partial(search.like, store, example, 5, sure) for _, example, _ in clips[::12]])
    sketches, search = [hatched(*rest) for _, _, *rest in list(corpus_sketches())[::5]], ShotSearch()
    _time("sketch", [partial(search.sketched, store, sketch, 5) for sketch in sketches])


def _time(name, queries):
    cold, warm = [], []
    for seconds in (cold, warm):
        for query in queries:
            began = time.process_time()
            query()
            seconds.append(time.process_time() - began)
    print(
        f"  {name:10} median {1000 * np.median(warm):.0f} ms, slowest {1000 * max(warm):.0f} ms; "
        f"slowest while loading {1000 * max(cold):.0f} ms"
    )


def main(corpus, cache=None):
    clips = list(described(corpus, cache))
    for part in (precision, speed):
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(ArchiveStore(Path(folder))) as store,
            store.reading(),
        ):
            part(store, clips)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
