import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import Colorspace

from filterd.core.picture import resize
from filterd.ingest.pictures import PictureMaker
from tests.support.footage import face


def picture_of(rgb, colorspace, pixels="yuv420p"):
    frame = av.VideoFrame.from_ndarray(rgb).reformat(format=pixels, dst_colorspace=colorspace)
    return PictureMaker().make(frame, 0.0)


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080), (1366, 770), (720, 1280)])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p"])
@pytest.mark.parametrize("colorspace", [Colorspace.ITU709, Colorspace.ITU601])
def test_large_pictures_shrink_to_their_average(size, pixels, colorspace):
    rgb = resize(face(), *size)
    picture = picture_of(rgb, colorspace, pixels)
    for small in ((160, 90), (90, 160)):
        assert np.abs(picture.rgb(*small).astype(int) - resize(rgb, *small)).mean() < 3


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)])
def test_pure_colours_stay_pure(colour):
    picture = picture_of(np.full((720, 1280, 3), colour, np.uint8), Colorspace.ITU709)
    assert np.abs(picture.rgb(160, 90).astype(int) - colour).max() <= 2


def test_fine_stripes_become_grey():
    stripes = np.zeros((1080, 1920), np.uint8)
    stripes[:, ::2] = 255
    picture = picture_of(cv2.merge([stripes] * 3), Colorspace.ITU709)
    assert np.abs(picture.rgb(160, 90).astype(int) - 128).max() <= 3


@pytest.mark.parametrize("size", [(1280, 720), (322, 182)])
def test_nv12_gives_what_three_planes_give(size):
    planar = picture_of(resize(face(), *size), Colorspace.ITU709)
    interleaved = PictureMaker().make(planar.frame.reformat(format="nv12"), 0.0)
    assert np.array_equal(interleaved.thumb(), planar.thumb())
    assert np.array_equal(interleaved.rgb(160, 90), planar.rgb(160, 90))
