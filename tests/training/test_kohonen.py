import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from filterd.training.kohonen import fit_lattice, kohonen_clusters


def test_three_layers_find_four_blobs():
    rows, blobs = make_blobs(200, centers=[[-5, -5], [-5, 5], [5, -5], [5, 5]], random_state=0)
    assert adjusted_rand_score(blobs, kohonen_clusters(rows, (6, 4, 2), np.random.RandomState(0))) == 1


def test_neighbours_in_the_lattice_are_neighbours_in_the_data():
    random = np.random.RandomState(0)
    weights = fit_lattice(random.rand(1000, 2), 5, random).reshape(5, 5, 2)
    assert max(np.linalg.norm(np.diff(weights, axis=axis), axis=2).max() for axis in (0, 1)) < 0.35
