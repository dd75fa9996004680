"""Makes the pardon for a block that was wrong."""

import math
from collections.abc import Iterable

import numpy as np

from filterd.analysis import genres, topics
from filterd.analysis.observations import gravity
from filterd.analysis.pardons import GENRES_UNDER, Pardon
from filterd.core.timeline import TimelineSpan
from filterd.features.fingerprint import Fingerprints
from filterd.inference.detector import NUDENET_LABELS, REVEALING
from filterd.review.recorder import AROUND_S


def pardon_for(
    block: TimelineSpan, recorded: Fingerprints, others: Iterable[TimelineSpan], words: Iterable[str]
) -> Pardon | None:
    """Returns a block's pardon, or None if none of its frames are among those that were `recorded`.

    It reaches a little beyond the block, but never into one of the `others`. `words` are its policy's.
    """
    if block.positions_s is None:
        return None
    since_s, until_s = block.positions_s
    first_s, last_s = since_s - AROUND_S, until_s + AROUND_S
    for start_s, end_s in (other.positions_s for other in others if other.positions_s):
        first_s = max(first_s, min(end_s, since_s)) if start_s < since_s else first_s
        last_s = min(last_s, max(start_s, until_s)) if end_s > until_s else last_s
    positions_s = recorded["position_s"]
    onward = positions_s > np.maximum.accumulate(np.append(-math.inf, positions_s))[:-1]
    if not (onward & (positions_s >= since_s) & (positions_s < until_s)).any():
        return None
    frames = recorded[onward & (positions_s >= first_s) & (positions_s < last_s)]
    return Pardon(block.id, _lifted_words(block, words), frames)


def _lifted_words(block: TimelineSpan, words: Iterable[str]) -> frozenset[str]:
    """Returns the block's reason, and those of the policy's words that it may have hidden.

    A block bears its gravest reason, and the detector often names one thing differently the next time. Which
    genre is right is not known, so a genre is pardoned under this policy alone.
    """
    if block.name.startswith(genres.PREFIX):
        return frozenset([GENRES_UNDER + block.cause["policy"]])
    if block.name.startswith(topics.PREFIX):
        return frozenset([block.name])
    least = gravity(NUDENET_LABELS.get(block.name, block.name))
    known = (word for word in words if word in (*NUDENET_LABELS, REVEALING))
    return frozenset(
        [block.name, *(word for word in known if gravity(NUDENET_LABELS.get(word, word)) >= least)]
    )
