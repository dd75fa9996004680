import numpy as np
import pytest
from sklearn.svm import SVC

from filterd.classify.svm import Svm


@pytest.mark.parametrize(
    "options", [{"kernel": "linear"}, {"kernel": "rbf"}, {"kernel": "poly", "degree": 2, "coef0": 1}]
)
def test_stored_arrays_decide_as_scikit_learn_does(options):
    rows, others = np.random.default_rng(0).normal(size=(2, 60, 5))
    fitted = SVC(gamma=0.3, **options).fit(rows, rows[:, 0] + rows[:, 1] ** 2 > 1)
    restored = Svm.from_arrays(Svm.of(fitted).to_arrays())
    assert restored.decision(others) == pytest.approx(fitted.decision_function(others), abs=1e-4)
