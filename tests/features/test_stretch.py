import cv2
import numpy as np
import pytest

from filterd.features.genre import colour, edges
from filterd.features.genre.stretch import FEATURES, NETWORKS, Stretch
from tests.support.genre_footage import crossing, flat, pan, samples, scene

RED, GREEN, BLUE = flat((255, 0, 0)), flat((0, 255, 0)), flat((0, 0, 255))


def feature(name, frames, ages=()):
    return Stretch(samples(frames), ages, None).feature(name)


def test_the_papers_vectors_have_their_lengths():
    """The papers are "Enhanced Video Classification System Using a Block-Based Motion Vector" and
    "Genre-specific modeling of visual features for efficient content based video shot classification and
    retrieval".
    """

    def length(*names):
        return sum(len(feature(name, pan(1, 5))) for name in names)

    assert length("intersection", "average", "edges", "motion") == 224
    assert length("tone", "layout", "edge_intensity", "edges") == 98


def test_group_histograms():
    half = np.vstack([RED[:45], BLUE[45:]])
    assert sorted(feature("average", [RED, half]) ** 2)[-2:] == pytest.approx([0.25, 0.75])
    assert (feature("intersection", [RED, half]) ** 2).sum() == pytest.approx(0.5)


def test_seek_and_spread():
    shot = samples([RED] * 3 + [GREEN] * 3 + [BLUE] * 3 + [RED] * 2)
    assert [key.position_s for key in colour.seek_and_spread(shot)] == [0.3, 0.9]
    assert len(colour.seek_and_spread(samples([RED] * 9))) == 1


@pytest.mark.parametrize(("kind", "across", "down"), [(0, 2, 0), (1, 0, 2), (2, 1, 1), (3, 1, -1)])
def test_a_slope_is_one_kind_of_edge_in_its_part_of_the_picture(kind, across, down):
    rows, columns = np.indices((14, 20))
    corner = np.zeros((56, 80), np.uint8)
    corner[:14, :20] = 60 + 5 * (across * columns + down * rows) + 10 * (kind == 3)
    (sample,) = samples([cv2.cvtColor(corner, cv2.COLOR_GRAY2RGB)])
    histogram = edges.edge_histogram(sample).reshape(16, 5)
    assert histogram[0, kind] > 0.9
    assert not histogram[1:].any()


def test_a_flat_picture_has_no_edges_or_lines():
    assert feature("edge_intensity", [RED]).tolist() == [1] + [0] * 7
    assert feature("field", [RED]) == pytest.approx([1, 0, 0])


def test_lines_are_counted():
    court = GREEN // 3
    court[20:23] = court[60:63] = 255
    assert edges.line_count(samples([court])[0]) == 4  # each has two sides


def test_tone_and_layout():
    assert feature("tone", [np.vstack([RED[:44], flat(30)[44:]])]) == pytest.approx([1, 0.5], abs=0.02)
    left_lit = feature("layout", [np.hstack([flat(255)[:, :80], flat(0)[:, 80:]])])
    assert left_lit[1] > 3
    assert left_lit[2] == pytest.approx(0, abs=1e-5)


def test_motion_is_found_where_it_is():
    frames = [flat(0) for _ in range(8)]
    for frame in frames[::2]:
        frame[:22, 120:] = 200
    assert feature("motion", frames) == pytest.approx([0, 0, 0, 1] + [0] * 12, abs=0.03)


@pytest.mark.parametrize(("height", "speed", "drift"), [(24, 0.8, 0), (16, 2.5, 0), (24, 1.2, 0.5)])
def test_gait_is_in_body_heights(height, speed, drift):
    found = feature("gait", crossing("person", 1, speed, height=height, drift=drift))
    assert found == pytest.approx([np.hypot(speed, drift), drift], abs=0.12)


def test_shape_depends_on_the_figure_and_not_on_its_size():
    tall, small, car = (
        feature("shape", crossing(kind, 1, 2.5, height=height))
        for kind, height in (("person", 24), ("person", 18), ("car", 16))
    )
    assert tall @ small > 0.9
    assert tall @ car < 0.5


def test_a_moving_camera_or_an_empty_scene_gives_no_shape():
    assert feature("shape", pan(1, 24, speed=3)) is None
    assert feature("gait", [scene(1)] * 24) is None


def test_pace_counts_recent_boundaries():
    assert np.expm1(feature("pace", [RED], ages=(0, 3, 7, 30))) == pytest.approx([2, 3])


@pytest.mark.parametrize("size", [(160, 90), (340, 42), (42, 340)])
def test_one_sample_of_any_shape_is_enough(size):
    for name in FEATURES.keys() - {*NETWORKS, "shape", "gait"}:
        assert np.isfinite(feature(name, [scene(1, *size)])).all()
