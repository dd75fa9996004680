"""Small and brief pictures, through the real detector."""

import random

import cv2
import numpy as np
import pytest

from filterd.analysis.closer_looks import SWEEP_EVERY_S
from filterd.analysis.local_change import LocalChange
from filterd.analysis.sampler import Frame
from filterd.core.picture import ArrayPicture, Box
from filterd.inference.detector import NudeNet
from filterd.ingest.source import read_pictures
from tests.support.engines import FACE_LABELS, NOON, faces_engine
from tests.support.footage import face, pictures, scenery, write_video
from tests.support.numbered import ffmpeg

FPS, WIDTH, HEIGHT = 25, 1280, 720


def with_inset(number, left, top, opacity=1.0):
    """Scenery with a sixteenth of it covered by a picture, in which the face is small too."""
    frame = scenery(2 * number, WIDTH, HEIGHT)
    inset = np.full((180, 320, 3), (90, 100, 120), np.uint8)
    inset[10:170, 80:240] = face(160, 160)
    under = frame[top : top + 180, left : left + 320]
    under[:] = cv2.addWeighted(inset[: len(under), : under.shape[1]], opacity, under, 1 - opacity, 0)
    return frame


def shown(frames):
    """The numbers of the frames that were allowed when a live gate would have let them out."""
    analyzer, allowed = faces_engine().analyzer("faces", genres=False), []

    def release(until_s):
        while len(allowed) / FPS < until_s - 1e-6:
            allowed.append(not analyzer.judge.reason_at(len(allowed) / FPS))

    for picture in pictures(frames, FPS):
        analyzer.feed(picture, NOON)
        release(analyzer.judge.judged_until)
    analyzer.finish()
    release(analyzer.judge.judged_until)
    return {number for number, passed in enumerate(allowed) if passed}


def test_the_view_of_the_whole_does_not_flag_the_inset():
    view = Frame(ArrayPicture(0, with_inset(0, 700, 100))).view
    assert all(hit.score < 0.43 for hit in NudeNet().detect(view, FACE_LABELS))


@pytest.mark.parametrize("seed", range(3))
def test_an_inset_is_blocked_for_as_long_as_it_stays_and_no_longer(seed):
    draw = random.Random(seed)
    first, place = draw.randrange(60, 90), (draw.randrange(961), draw.randrange(541))
    stays = range(first, first + 60)
    allowed = shown(with_inset(n, *place, float(n in stays)) for n in range(first + 120))
    assert allowed.isdisjoint(stays)
    assert allowed >= {*range(first - 53), *range(first + 100, first + 120)}


@pytest.mark.parametrize("first", [14, 33, 49])
def test_a_sweep_finds_an_inset_that_no_change_gave_away_before_it_is_let_out(first, monkeypatch):
    monkeypatch.setattr(LocalChange, "step", lambda *_: [])
    monkeypatch.setattr("filterd.analysis.change.ChangeCheck._abrupt_part", lambda *_: None)
    count = first + round((SWEEP_EVERY_S + 1) * FPS)
    assert shown(with_inset(n, 100, 400, float(n >= first)) for n in range(count)).isdisjoint(
        range(first, count)
    )


@pytest.mark.parametrize(("way", "first"), [("slides", 17), ("rises", 24), ("fades", 31), ("fades", 17)])
def test_what_comes_gently_and_leaves_within_half_a_second_is_blocked(way, first):
    def frame(number):
        ramp = min(max(min(number - first + 1, first + 13 - number) / 4, 0), 1)
        left = WIDTH - max(round(320 * ramp), 1) if way == "slides" else 300
        top = HEIGHT - max(round(180 * ramp), 1) if way == "rises" else 200
        return with_inset(number, left, top, ramp if way == "fades" else float(ramp > 0))

    assert shown(map(frame, range(70))).isdisjoint(range(first, first + 13))


@pytest.mark.parametrize("period", [1, 2, 3])
@pytest.mark.parametrize("first", [37, 43, 52])
def test_a_two_frame_insert_in_strobing_is_blocked(period, first):
    frames = [np.full_like(face(), 255 * (n // period % 2)) for n in range(80)]
    frames[first : first + 2] = [face()] * 2
    assert shown(frames).isdisjoint([first, first + 1])


def test_calm_video_costs_only_the_sweeps_a_still_one_and_small_video_none():
    for size, speed, expected in (((WIDTH, HEIGHT), 1, 4), ((WIDTH, HEIGHT), 0, 1), ((426, 240), 1, 0)):
        analyzer = faces_engine().analyzer("faces", genres=False)
        for picture in pictures((scenery(speed * n, *size) for n in range(4 * FPS)), FPS):
            analyzer.feed(picture, NOON)
        assert analyzer.context.closer_looks == expected


@pytest.mark.parametrize(
    "options", [(), ("-pix_fmt", "yuv420p10le"), ("-c", "copy", "-metadata:s:v", "rotate=90")]
)
def test_a_part_of_a_decoded_picture_is_that_part_of_the_whole(options, tmp_path):
    source = write_video(tmp_path / "in.mp4", [with_inset(0, 700, 100)] * 2)
    ffmpeg("-i", source, *options, tmp_path / "out.mp4")
    picture, box = next(iter(read_pictures(tmp_path / "out.mp4"))), Box(0.5, 0.125, 0.875, 0.5)
    expected = box.crop(picture.rgb(round(picture.height * picture.aspect), picture.height))
    assert np.abs(picture.part(box, *expected.shape[1::-1]).astype(int) - expected).mean() < 3
