import math

import cv2
import pytest

from filterd.features.sample import Sample
from filterd.features.skin.structure import STRUCTURE, structure
from tests.support.skin import SKIN, backdrop, discs


def measured(image):
    return dict(zip(STRUCTURE, structure(Sample(0, image)), strict=True))


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_disc_at_any_resolution(zoom):
    image = cv2.circle(
        cv2.resize(backdrop(), None, fx=zoom, fy=zoom), (80 * zoom, 45 * zoom), 36 * zoom, SKIN, -1
    )
    radius = 36 / 120
    known = [math.pi * radius**2, radius / 2, 1, math.pi / 4, 1, 2 * radius]
    assert list(measured(image).values()) == pytest.approx(known, rel=0.07)


def test_a_tilted_ellipse_has_its_axis_ratio():
    image = cv2.ellipse(backdrop(), (80, 45), (48, 16), 30, 0, 360, SKIN, -1)
    assert measured(image)["axis_ratio"] == pytest.approx(1 / 3, abs=0.02)


def test_an_l_fills_six_sevenths_of_its_hull():
    image = backdrop()
    image[5:85, 5:45] = image[45:85, 5:85] = SKIN
    assert measured(image)["solidity"] == pytest.approx(6 / 7, abs=0.02)


def test_a_second_region_counts_only_in_the_diameter_and_the_box():
    one, two = measured(discs((30, 45, 20))), measured(discs((30, 45, 20), (110, 45, 20)))
    assert two["area"] == one["area"]
    assert two["diameter"] == pytest.approx(math.sqrt(2) * one["diameter"])
    assert two["compactness"] == pytest.approx(one["compactness"] / 3, rel=0.05)


def test_no_skin_gives_zeros():
    assert set(measured(backdrop()).values()) == {0}
