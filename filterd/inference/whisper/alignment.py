"""Finds when each token was said, from where the decoder's alignment heads sought it."""

import numpy as np
from numpy.typing import NDArray

from filterd.inference.whisper import Floats


def first_steps(attention: Floats) -> NDArray[np.intp]:
    """Takes weights by token, head and step. Returns the step at which each token begins.

    The steps are shared out among the tokens, in order, so that each gets those that it stands out for.
    """
    weights = attention / (attention.sum(axis=2, keepdims=True) + 1e-9)
    fit = ((weights - weights.mean(axis=0)) / (weights.std(axis=0) + 1e-9)).mean(axis=1)
    sums = np.pad(fit.cumsum(axis=1), ((0, 0), (1, 0)))
    best, starts = sums[0], []  # the best total of the tokens so far, by the step before which they end
    for own in sums[1:]:
        starts.append(best - own)
        best = own + np.maximum.accumulate(starts[-1])
    firsts = [fit.shape[1]]
    for totals in reversed(starts):
        firsts.append(int(totals[: firsts[-1] + 1].argmax()))
    return np.array([0, *firsts[:0:-1]])
