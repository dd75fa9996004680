import numpy as np
import pytest

from filterd.training.pca_lda import PcaLda


def test_the_first_discriminant_finds_a_gap_that_noise_hides():
    random = np.random.default_rng(0)
    labels = np.arange(600) % 2
    rows = random.normal(size=(600, 8))
    rows[:, 1] = rows[:, 0] + 0.1 * rows[:, 1] + labels
    first = PcaLda(8, 3).fit_transform(rows, labels)[:, 0]
    assert np.mean((first > 0) == labels) > 0.95 > np.mean((rows[:, 1] > 0.5) == labels)


def test_two_classes_give_twenty_independent_directions():
    rows = np.random.default_rng(0).normal(size=(300, 240))
    reduced = PcaLda().fit_transform(rows, np.arange(300) % 2)
    assert reduced.shape == (300, 20)
    assert np.linalg.matrix_rank(reduced) == 20


def test_rows_without_any_variance_map_to_zero():
    assert PcaLda().fit_transform(np.zeros((6, 240)), np.arange(6) % 2) == pytest.approx(0)
