"""Made-up contents for an archive."""

import numpy as np

from filterd.archive.recorder import AllowedShot
from filterd.features.search.likeness import LIKENESS_SIZE, packed


def likeness(seed):
    return packed(np.random.default_rng(seed).normal(size=LIKENESS_SIZE))


def shot(seed=0, genre="news", start_s=0.0, jpeg=None, confidence=1.0):
    return AllowedShot(start_s, start_s + 2, genre, ("real", genre), confidence, likeness(seed), jpeg)


def counts(store, *tables):
    with store.reading():
        return [store.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]
