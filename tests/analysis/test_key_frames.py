import numpy as np
import pytest

from filterd.analysis.key_frames import KeyFrameFinder, motion_entropy
from tests.support.skin import samples, texture

RED, BLUE = (1, 0.3, 0.3), (0.3, 0.3, 1)


def keys(images):
    finder = KeyFrameFinder()
    return [index - 1 for index, sample in enumerate(samples(images)) if finder.previous_is_key(sample)]


def test_a_cut_is_a_key_frame():
    assert keys([texture(0, RED)] * 7 + [texture(1, BLUE)] * 9 + [texture(2, RED)] * 3) == [7, 16]


def test_a_change_of_light_is_none():
    assert keys([texture(0)] * 5 + [texture(0) // 3] * 5) == []


def test_a_pan_has_no_entropy_and_a_cut_has_much():
    scene = texture(0)[..., 0]
    assert motion_entropy(scene, np.roll(scene, (3, -7), axis=(0, 1))) == pytest.approx(0)
    assert motion_entropy(scene, texture(1)[..., 0]) > 3
