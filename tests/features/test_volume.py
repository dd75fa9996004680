import itertools
import math

import numpy as np
import pytest

from filterd.features.skin.volume import VOLUME, VolumeSlice, optimal_path, volume
from tests.support.skin import backdrop, discs, samples


def layers_of(images):
    layers = []
    for sample in samples(images):
        layers.append(VolumeSlice.of(sample, layers[-1] if layers else None))
    return layers


def measured(images):
    return dict(zip(VOLUME, volume(layers_of(images)), strict=True))


def test_a_still_disc_sweeps_a_cylinder():
    radius, area = 0.3, math.pi * 0.3**2
    cylinder = [area, 1, radius / 2, math.cbrt(6 * area / math.pi), math.pi / 4, 2 * radius]
    circle = [radius / 2, 1, math.pi / 4, 1, 2 * radius]
    assert list(measured([discs((80, 45, 36))] * 10).values()) == pytest.approx(cylinder + circle, rel=0.07)


def test_a_moving_disc_leaves_a_long_map():
    values = measured([discs((30 + 4 * step, 45, 20)) for step in range(21)])
    assert values["map_compactness"] == pytest.approx((80 * 40 + math.pi * 400) / (120 * 40), rel=0.05)
    assert values["volume_compactness"] == pytest.approx(math.pi * 400 / (120 * 40), rel=0.05)
    assert values["map_axis_ratio"] < 0.4


def test_a_small_lasting_region_beats_a_large_brief_one():
    path = optimal_path(layers_of([discs((20, 45, 10), (100, 45, 35))] * 3 + [discs((20, 45, 10))] * 2))
    assert [region.area_px < 400 for region in path] == [True] * 5


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all_paths(seed):
    random = np.random.default_rng(seed)
    layers = layers_of(discs(*random.integers((10, 10, 6), (150, 80, 20), (4, 3)).tolist()) for _ in range(5))

    def merit(start, picks):
        links = [layers[start + n + 1].overlaps[b][a] for n, (a, b) in enumerate(itertools.pairwise(picks))]
        return (len(picks), sum(links)) if all(links) else (0, 0)

    merits = {
        tuple(id(layers[start + n].regions[pick]) for n, pick in enumerate(picks)): merit(start, picks)
        for start, end in itertools.combinations(range(6), 2)
        for picks in itertools.product(*(range(len(layer.regions)) for layer in layers[start:end]))
    }
    assert merits[tuple(map(id, optimal_path(layers)))] == max(merits.values())


def test_no_skin_gives_zeros():
    assert set(measured([backdrop()] * 3).values()) == {0}
