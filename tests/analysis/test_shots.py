import cv2
import numpy as np
import pytest

from filterd.analysis.shots import ShotFinder
from tests.support.footage import pictures
from tests.support.genre_footage import flat, pan, scene


def boundaries(frames, fps=30):
    finder = ShotFinder()
    found = [
        edge for picture in pictures(frames, fps) for edge in finder.step(picture.position_s, picture.thumb())
    ]
    return [(round(edge.position_s * fps), edge.transition) for edge in found + finder.finish()]


@pytest.mark.parametrize("fps", [1, 10, 30, 120])
def test_a_cut_is_on_its_exact_frame(fps):
    assert boundaries(pan(1, 31) + pan(2, 17) + pan(3, 20), fps) == [(31, "cut"), (48, "cut")]


def test_cuts_a_few_frames_apart_and_at_the_ends():
    frames = pan(1, 1) + pan(2, 20) + pan(3, 3) + pan(4, 3) + pan(5, 20) + pan(6, 1)
    assert boundaries(frames) == [(index, "cut") for index in (1, 21, 24, 27, 47)]


def test_cuts_between_flat_colours_and_in_dim_video():
    assert boundaries([flat((200, 0, 0))] * 20 + [flat((0, 0, 200))] * 20) == [(20, "cut")]
    assert boundaries([frame // 4 for frame in pan(1, 20) + pan(2, 20)]) == [(20, "cut")]


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("light", [90, 255])
def test_a_flash_is_not_a_cut(length, light):
    frames = pan(1, 60)
    frames[30 : 30 + length] = [cv2.add(frame, flat(light)) for frame in frames[30 : 30 + length]]
    assert boundaries(frames) == []


def test_fast_motion_and_repeated_frames_are_not_cuts():
    assert boundaries(pan(1, 90, speed=9)) == []
    assert boundaries([frame for frame in pan(1, 30, speed=9) for _ in range(3)]) == []


def blend(a, b, share):
    return cv2.addWeighted(a, 1 - share, b, share, 0)


def wipe(a, b, share):
    return np.hstack([b[:, : round(160 * share)], a[:, round(160 * share) :]])


def fade(a, b, share):
    return blend(a, flat(0), 2 * share) if share < 0.5 else blend(flat(0), b, 2 * share - 1)


@pytest.mark.parametrize("transition", [blend, wipe, fade])
@pytest.mark.parametrize("length", [20, 45])
def test_a_gradual_transition_is_found_once_within_its_span(transition, length):
    between = [transition(scene(1), scene(2), index / length) for index in range(length)]
    ((index, kind),) = boundaries([scene(1)] * 60 + between + [scene(2)] * 60)
    assert kind == "gradual"
    assert 60 <= index <= 60 + length
