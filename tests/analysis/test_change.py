import cv2
import numpy as np
import pytest
from skimage import data

from filterd.analysis.change import ChangeCheck
from filterd.core.picture import ArrayPicture, resize
from tests.support.footage import face

WIDE = resize(data.coffee(), 900, 600)


def pan(count, speed=4):
    return [WIDE[200:380, n * speed : n * speed + 320].copy() for n in range(count)]


def abrupt_frames(frames):
    check, found = ChangeCheck(), []
    for number, frame in enumerate(frames):
        if check.abrupt(ArrayPicture(0, frame).thumb()):
            found.append(number)
            check.mark()
    return found[1:]


def test_a_pan_is_no_change():
    assert abrupt_frames(pan(100)) == []


@pytest.mark.parametrize("brightness", [1, 0.25])
def test_both_edges_of_a_one_frame_insert_are_abrupt(brightness):
    frames = pan(30)
    frames[12] = face()
    assert abrupt_frames([cv2.convertScaleAbs(frame, alpha=brightness) for frame in frames]) == [12, 13]


def test_a_small_picture_in_picture_is_abrupt():
    frames = pan(30)
    for frame in frames[12:]:
        frame[50:95, 110:190] = resize(face(), 80, 45)
    assert abrupt_frames(frames)[0] == 12


def test_a_fade_drifts_and_a_slow_pan_does_not():
    def drifted(first, last):
        check = ChangeCheck()
        check.abrupt(ArrayPicture(0, first).thumb())
        check.mark()
        check.abrupt(ArrayPicture(0, last).thumb())
        return check.drifted()

    frames = pan(20, speed=1)
    assert not drifted(frames[0], frames[-1])
    assert drifted(frames[0], cv2.addWeighted(frames[-1], 0.3, face(), 0.7, 0))
    assert not drifted(*[np.zeros((180, 320, 3), np.uint8)] * 2)
