"""Reduces the structural features by PCA and discriminant analysis.

It follows equations 4 to 14 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from typing import Any, Self

import numpy as np
from scipy.linalg import null_space
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from filterd.classify.svm import Floats

_SHRINKAGE = 0.1


class PcaLda(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Applies PCA, then Fisher's discriminant again and again, each time at right angles to those before.

    Two classes have one discriminant only, where the paper asks for twenty.
    """

    def __init__(self, n_components: int = 50, n_discriminants: int = 20) -> None:
        self.n_components = n_components
        self.n_discriminants = n_discriminants

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        scaler = StandardScaler().fit(X)
        with np.errstate(invalid="ignore"):  # grey video has no skin, and so no variance to explain
            pca = PCA(min(self.n_components, *X.shape), svd_solver="covariance_eigh")
            rows = pca.fit_transform(scaler.transform(X))
        first, rest = rows[y == y.min()], rows[y != y.min()]
        offsets = np.vstack([first - first.mean(axis=0), rest - rest.mean(axis=0)])
        scatter = offsets.T @ offsets / len(rows)
        scatter += np.eye(len(scatter)) * (_SHRINKAGE * np.trace(scatter) / len(scatter) + 1e-9)
        gap = rest.mean(axis=0) - first.mean(axis=0)
        directions = np.empty((0, len(gap)))
        free = np.eye(len(gap))
        for _ in range(min(self.n_discriminants, len(gap))):
            direction = free @ np.linalg.solve(free.T @ scatter @ free, free.T @ gap)
            length = np.linalg.norm(direction)
            directions = np.vstack([directions, direction / length if length > 1e-12 else free[:, 0]])
            free = null_space(directions)
        self.mean_ = scaler.mean_
        self.components_ = directions @ pca.components_ / scaler.scale_
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray((validate_data(self, X, reset=False) - self.mean_) @ self.components_.T)
