"""Search by sketch: the target's rank among 50 clips, with and without texture.

The constants were chosen on the sketches marked `tuning`. Those marked `test` were drawn afterwards.
"""

import itertools
import random
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.search.drawing import corpus_sketches, hatched
from filterd.archive.store import ArchiveStore
from filterd.engine import Engine, EngineSettings
from filterd.ingest.address import Address
from filterd.offline.index import add_recording
from filterd.search.ranking import ShotSearch
from tests.support import scenes
from tests.support.footage import write_video


def generated_sketches(folder):
    kinds = itertools.product(scenes.SHAPES, scenes.PATHS, scenes.BACKGROUNDS, scenes.TONES)
    for number, kind in enumerate(random.Random(0).sample(list(kinds), 50)):
        scene = scenes.Scene(*kind, pan=0.25 * (number % 2))
        video = write_video(folder / f"{number}.mp4", scene.frames(), fps=15)
        yield video, "generated", scene.sketch(number), scene.tone


def measure(queries, state_dir, engine):
    """The archive holds each query's clip. A clip ranks where its best shot does."""
    ranks, search = defaultdict(list), ShotSearch()
    with closing(ArchiveStore(state_dir)) as store, store.reading():
        for video, *_ in queries:
            add_recording(store, Address.of(video), lambda: engine.analyzer("default"))
        for video, use, sketch, tone in queries:
            for texture, drawn in (("without", sketch), ("with", hatched(sketch, tone))):
                found = dict.fromkeys(shot["stream"] for shot in search.sketched(store, drawn, 1000)["shots"])
                ranks[use, texture].append([*found, str(video)].index(str(video)) + 1)
    for (use, texture), found in sorted(ranks.items()):
        first, top = np.sum(np.equal(found, 1)), np.sum(np.less_equal(found, 5))
        print(
            f"{use:9} {texture:7} texture: in the top 5 of {len(queries)} for {top} of {len(found)} "
            f"({top / len(found):.0%}), first for {first}, mean rank {np.mean(found):.1f}"
        )


def main(corpus):
    engine = Engine(EngineSettings())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        real = [(corpus / "clips" / f"{clip}.mp4", *rest) for clip, *rest in corpus_sketches()]
        measure(real, folder / "real", engine)
        measure(list(generated_sketches(folder)), folder / "generated", engine)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
