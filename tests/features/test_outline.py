import numpy as np
import pytest

from filterd.features.search.outline import OUTLINE, outline
from tests.support.scenes import Scene


def measured(film):
    record = np.frombuffer(outline(film), OUTLINE)[0]
    return {name: record[name] / 255 for name in OUTLINE.names}


def test_a_dark_disc_that_crosses_the_picture():
    found = measured(Scene().film())
    assert found["seen_path"][[0, -1]] == pytest.approx(np.array([(0.15, 0.6), (0.85, 0.6)]), abs=0.03)
    assert found["contour"] == pytest.approx(1 / 3, abs=0.03)
    assert found["size"] == pytest.approx(np.sqrt(np.pi * 0.13**2 * 9 / 16), abs=0.02)
    assert found["tone"] == pytest.approx(0.08, abs=0.03)


def test_the_cameras_pan_is_added_to_the_way_through_the_scene():
    found = measured(Scene(path="fall", pan=0.4).film())
    assert np.ptp(found["seen_path"][:, 0]) < 0.05
    assert found["scene_path"][-1, 0] - found["scene_path"][0, 0] == pytest.approx(0.4, abs=0.05)


def test_white_is_white_in_a_dim_scene_too_and_its_spots_are_counted():
    found = measured(Scene(tone=0.95, spots=2).film() // 3)
    assert found["tone"] > 0.65
    assert found["patches"][2]


def test_black_bars_change_nothing():
    film = Scene().film()
    barred = measured(np.pad(film, ((0, 0), (15, 15), (0, 0))))
    assert barred["background"] == pytest.approx(measured(film)["background"])


@pytest.mark.parametrize(
    "film", [Scene().film()[[0] * 9], Scene().film()[:1], np.zeros((5, 42, 340), np.uint8)]
)
def test_where_nothing_moves_there_is_no_object(film):
    assert measured(film)["size"] == 0
