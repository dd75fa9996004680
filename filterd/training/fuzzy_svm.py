"""The fuzzy SVM as a scikit-learn classifier.

It follows section 2.3 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import shrunk_covariance
from sklearn.svm import SVC
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from filterd.classify.fuzzy_svm import FuzzyClusters
from filterd.classify.svm import Floats, Svm
from filterd.training.kohonen import kohonen_clusters, nearest

KERNELS: dict[str, dict[str, Any]] = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1},
    "polynomial": {"kernel": "poly", "degree": 3, "coef0": 1},
}
_LEAST_CLUSTER = 10
_SHRINKAGE = 0.3
_LEAST_VARIANCE = 0.05


class FuzzySvm(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fuzzy SVM for two classes, weighted equally. Give it standardised values.

    `sides` are those of the Kohonen lattices. A row whose greater membership is below `threshold` is not
    `recognised`; `predict` still names its likelier class, as scikit-learn expects.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        C: float = 0.3,
        sides: tuple[int, ...] = (6, 4, 2),
        threshold: float = 0.55,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.sides = sides
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported; got {len(self.classes_)} class(es).")
        if self.kernel not in KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(KERNELS)}")
        weights = compute_sample_weight("balanced", y)
        nodes = _without_small(kohonen_clusters(X, self.sides, check_random_state(self.random_state)), X)
        members = [nodes == node for node in np.unique(nodes)]
        svms, spans = zip(*(self._fit_svm(X[rows], y[rows], weights[rows]) for rows in members), strict=True)
        whitening = np.array([_whitening(X[rows]) for rows in members])
        means = np.array([X[rows].mean(axis=0) for rows in members])
        self.clusters_ = FuzzyClusters(
            means, whitening, np.linalg.slogdet(whitening)[1], np.array(spans), svms
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Returns the memberships of the two classes."""
        check_is_fitted(self)
        second = self.clusters_.membership(validate_data(self, X, reset=False, dtype=np.float64))
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> NDArray[Any]:
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def recognised(self, X: Any) -> NDArray[np.bool_]:
        return np.asarray(self.predict_proba(X).max(axis=1) >= self.threshold)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_svm(self, X: Floats, y: NDArray[Any], weights: Floats) -> tuple[Svm, list[float]]:
        """Returns one cluster's SVM, and each class's mean distance from its boundary.

        A cluster of one class always answers that class.
        """
        if y.min() == y.max():
            return Svm.linear(np.zeros(X.shape[1]), 2.0 * y[0] - 1), [1.0, 1.0]
        svm = Svm.of(SVC(C=self.C, gamma=1 / X.shape[1], **KERNELS[self.kernel]).fit(X, y, weights))
        distances = np.abs(svm.decision(X))
        return svm, [max(float(distances[y == side].mean()), 1e-6) for side in (0, 1)]


def _without_small(nodes: NDArray[np.intp], X: Floats) -> NDArray[np.intp]:
    """Moves the rows of each cluster too small for a covariance to the nearest large one."""
    large = np.flatnonzero(np.bincount(nodes) >= _LEAST_CLUSTER)
    if not large.size:
        return np.zeros_like(nodes)
    adopted = large[nearest(X, np.array([X[nodes == node].mean(axis=0) for node in large]))]
    return np.where(np.isin(nodes, large), nodes, adopted)


def _whitening(X: Floats) -> Floats:
    covariance = shrunk_covariance(np.atleast_2d(np.cov(X, rowvar=False, bias=True)), _SHRINKAGE)
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances + _LEAST_VARIANCE))
