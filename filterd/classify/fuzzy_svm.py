"""The fuzzy SVM once it is fitted. `training/fuzzy_svm.py` fits it.

It follows section 2.3.2 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from filterd.classify.model_files import Arrays, nest, unnest
from filterd.classify.svm import Floats, Svm


def sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


@dataclass(frozen=True)
class FuzzyClusters:
    """The clusters of a fitted fuzzy SVM, each with a Gaussian and an SVM.

    `whitening[n]` maps offsets from `means[n]` to unit covariance. `log_heights[n]` is the log of the density
    at that mean. `spans[n]` holds each class's mean distance from the SVM's boundary.
    """

    means: Floats
    whitening: Floats
    log_heights: Floats
    spans: Floats
    svms: tuple[Svm, ...]

    def weights(self, rows: Floats) -> Floats:
        """Returns each cluster's weight for these rows (equations 20 and 21), with a row for each cluster.

        It works in logarithms, since the densities underflow.
        """
        offsets = (rows - self.means[:, None]) @ self.whitening
        logs = self.log_heights[:, None] - (offsets**2).sum(axis=2) / 2
        weights = np.exp(logs - logs.max(axis=0))
        return np.asarray(weights / weights.sum(axis=0))

    def membership(self, rows: Floats) -> Floats:
        """Returns each row's membership of the second class, from 0 to 1 (equation 22).

        That of the first is the remainder.
        """
        distances = np.array([svm.decision(rows) for svm in self.svms])
        scaled = distances / np.where(distances > 0, self.spans[:, 1:], self.spans[:, :1])
        return np.asarray((self.weights(rows) * sigmoid(2 * scaled)).sum(axis=0))

    def to_arrays(self) -> Arrays:
        arrays = {name: array for name, array in vars(self).items() if name != "svms"}
        for index, svm in enumerate(self.svms):
            arrays |= nest(f"svm{index}", svm.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        svms = tuple(Svm.from_arrays(unnest(f"svm{index}", arrays)) for index in range(len(arrays["means"])))
        return cls(arrays["means"], arrays["whitening"], arrays["log_heights"], arrays["spans"], svms)
