"""The three-layer Kohonen network that clusters episodes.

It follows section 2.3 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from filterd.classify.svm import Floats

_EPOCHS = 20
_LAST_RADIUS = 0.3


def kohonen_clusters(rows: Floats, sides: Sequence[int], random: np.random.RandomState) -> NDArray[np.intp]:
    """Returns each row's winning node in the last of several square lattices.

    A layer hands on its node values, which are the products of its input and its weights.
    """
    for side in sides[:-1]:
        rows = rows @ fit_lattice(rows, side, random).T
    return nearest(rows, fit_lattice(rows, sides[-1], random))


def fit_lattice(rows: Floats, side: int, random: np.random.RandomState) -> Floats:
    """Returns the weights of `side` x `side` nodes, by the batch rule, with a neighbourhood that shrinks."""
    places = np.indices((side, side)).reshape(2, -1).T
    apart = ((places[:, None] - places) ** 2).sum(axis=2)
    weights = rows[random.choice(len(rows), side**2, replace=len(rows) < side**2)]
    for radius in np.geomspace(side / 2, _LAST_RADIUS, _EPOCHS):
        pull = np.exp(-apart / (2 * radius**2))[:, nearest(rows, weights)] + 1e-12
        weights = pull @ rows / pull.sum(axis=1, keepdims=True)
    return weights


def nearest(rows: Floats, centres: Floats) -> NDArray[np.intp]:
    return np.asarray(((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1))
