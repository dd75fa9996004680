import csv
import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from filterd.classify.model_files import SHIPPED
from filterd.features.sample import Sample
from filterd.features.skin.regions import skin_pixels, skin_regions, skin_share
from tests.support.skin import HEIGHT, SKIN, WIDTH, backdrop, discs


def test_the_table_agrees_with_the_mixtures():
    colours = np.random.default_rng(0).integers(0, 64, (4000, 3)) * 4
    density = {"skin": 0, "nonskin": 0}
    with (SHIPPED / "skin" / "mixtures.csv").open() as file:
        for row in csv.DictReader(file):
            mean, variance = ([float(row[f"{kind}_{c}"]) for c in "rgb"] for kind in ("mean", "var"))
            density[row["class"]] += float(row["weight"]) * multivariate_normal(mean, variance).pdf(
                colours + 1.5
            )
    found = skin_pixels(colours[None].astype(np.uint8))[0] > 0
    assert found.any()
    assert np.array_equal(found, density["skin"] > density["nonskin"])


@pytest.mark.parametrize(
    ("colour", "share"),
    [((235, 195, 170), 1), ((105, 62, 45), 1), ((128, 128, 128), 0), ((120, 150, 210), 0), ((0, 0, 0), 0)],
)
def test_light_and_dark_skin_count_and_other_colours_do_not(colour, share):
    assert skin_share(Sample(0, np.full((HEIGHT, WIDTH, 3), colour, np.uint8))) == share


def test_specks_are_no_skin():
    image = backdrop()
    image[::4, ::4] = SKIN
    assert skin_share(Sample(0, image)) == 0


def test_regions_come_largest_first_with_holes_filled_and_small_ones_dropped():
    image = discs((30, 45, 15), (100, 45, 30), (150, 10, 3))
    image[40:50, 95:105] = 0
    areas = [region.area_px for region in skin_regions(Sample(0, image))]
    assert areas == pytest.approx([math.pi * 30**2, math.pi * 15**2], rel=0.1)
