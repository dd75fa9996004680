import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from filterd.classify.fuzzy_svm import FuzzyClusters
from filterd.training.fuzzy_svm import KERNELS, FuzzySvm


def test_it_keeps_scikit_learns_conventions():
    check_estimator(FuzzySvm(sides=(2,)), on_skip=None)


@pytest.mark.parametrize("kernel", KERNELS)
def test_clusters_solve_what_one_plane_cannot(kernel):
    rows, blobs = make_blobs(
        400, centers=[[-1, -1], [-1, 1], [1, 1], [1, -1]], cluster_std=0.3, random_state=0
    )
    train, test = (rows[:200], blobs[:200] % 2), (rows[200:], blobs[200:] % 2)
    assert FuzzySvm(kernel).fit(*train).score(*test) > 0.95
    assert SVC(kernel="linear").fit(*train).score(*test) < 0.8


def test_a_row_on_the_boundary_is_unrecognised():
    half = np.random.default_rng(0).normal((1.5, 0), size=(100, 2))
    fitted = FuzzySvm("linear", sides=(1,)).fit(np.vstack([half, -half]), np.repeat(["b", "a"], 100))
    assert fitted.recognised([[-2, 0], [0, 0], [2, 0]]).tolist() == [True, False, True]
    assert fitted.predict([[-2, 0], [2, 0]]).tolist() == ["a", "b"]


def test_memberships_survive_storage_and_rows_far_from_every_cluster():
    rows = np.random.default_rng(0).normal(size=(200, 37))
    fitted = FuzzySvm().fit(rows, rows[:, 0] > 0)
    probes = np.vstack([rows[:5], 1000 * rows[:5]])
    restored = FuzzyClusters.from_arrays(fitted.clusters_.to_arrays())
    assert restored.weights(probes).sum(axis=0) == pytest.approx(1)
    assert restored.membership(probes) == pytest.approx(fitted.predict_proba(probes)[:, 1])
