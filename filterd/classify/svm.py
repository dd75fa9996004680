"""A fitted two-class SVM as plain arrays, so that serving needs NumPy alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from filterd.classify.model_files import Arrays

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Svm:
    """A support vector machine with a polynomial kernel of this `degree`, or at 0 a Gaussian one."""

    vectors: Floats
    weights: Floats
    intercept: float
    gamma: float
    degree: int
    coef0: float

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Makes one from scikit-learn's two-class `SVC`, with a linear, polynomial or RBF kernel.

        Its `gamma` must be a number, since scikit-learn does not tell what it made of "scale" or "auto".
        """
        vectors, weights = fitted.support_vectors_, fitted.dual_coef_[0]
        intercept = float(fitted.intercept_[0])
        if fitted.kernel == "linear":
            return cls.linear(weights @ vectors, intercept)
        degree = {"rbf": 0, "poly": fitted.degree}[fitted.kernel]
        return cls(vectors.astype(np.float32), weights, intercept, float(fitted.gamma), degree, fitted.coef0)

    @classmethod
    def linear(cls, normal: Floats, intercept: float) -> Self:
        return cls(normal[None].astype(np.float32), np.ones(1), intercept, 1.0, 1, 0.0)

    def decision(self, rows: Floats) -> Floats:
        """Returns what `decision_function` gives for each row: above zero for the second class."""
        products = rows @ self.vectors.T
        if self.degree:
            kernel = (self.gamma * products + self.coef0) ** self.degree
        else:
            lengths = np.einsum("ij,ij->i", self.vectors, self.vectors)
            kernel = np.exp(self.gamma * (2 * products - lengths - (rows**2).sum(axis=1, keepdims=True)))
        return np.asarray(kernel @ self.weights + self.intercept)

    def to_arrays(self) -> Arrays:
        scalars = np.array([self.intercept, self.gamma, self.degree, self.coef0])
        return {"vectors": self.vectors, "weights": self.weights, "scalars": scalars}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        intercept, gamma, degree, coef0 = arrays["scalars"].tolist()
        return cls(
            arrays["vectors"].astype(np.float32), arrays["weights"], intercept, gamma, int(degree), coef0
        )
