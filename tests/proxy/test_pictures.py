"""Pictures, and video of other kinds, through real Squid and mitmproxy."""

import gzip
import io
import time

import numpy as np
import pytest
from PIL import Image

from tests.support.numbered import ffmpeg
from tests.support.photos import ANIMATIONS, STILLS, animation, photo
from tests.support.school import LIBRARY, received


def is_plain(data, size=(320, 180)):
    image = Image.open(io.BytesIO(data))
    return image.size == size and getattr(image, "n_frames", 1) == 1 and np.ptp(image.convert("L")) < 4


def test_a_blocked_picture_becomes_a_plain_one_and_a_clean_one_passes(site, daemon, front):
    cases = [*((photo, form) for form in STILLS), *((animation, form) for form in ANIMATIONS)]
    before = daemon.metric("filterd_proxy_pictures_total", verdict="block")
    for make, form in cases:
        clean, blocked = make(form, False), make(form, True)
        assert front.get(site.answer("clean", {"Content-Type": "text/plain"}, clean)) == (200, clean)
        status, body = front.get(site.answer("blocked", {"Content-Type": "image/jpeg"}, blocked))
        assert (status, is_plain(body)) == (200, True), form
    assert daemon.metric("filterd_proxy_pictures_total", verdict="block") == before + len(cases)


def test_pictures_larger_than_squids_buffer_come_whole_or_not_at_all(site, squid):
    clean, blocked = (photo("BMP", shows_face, (640, 480)) for shows_face in (False, True))
    for coding, pack in (({}, bytes), ({"Content-Encoding": "gzip"}, lambda data: gzip.compress(data, 0))):
        assert received(squid, site.answer("large", coding, pack(clean))) in (clean, pack(clean))
        body = received(squid, site.answer("large", coding, pack(blocked)))
        assert not body or is_plain(body, (640, 480))


def test_icons_pass_unexamined(site, daemon, front):
    before = daemon.metric("filterd_proxy_analyses_total")
    for form in ("PNG", "GIF", "JPEG"):
        icon = photo(form, True, (64, 64))
        assert front.get(site.answer("icon", {}, icon)) == (200, icon)
    assert daemon.metric("filterd_proxy_analyses_total") == before


def test_a_picture_that_cannot_be_read_follows_the_policy(site, front):
    url = site.answer("cut", {}, cut := photo("PNG", True)[:9000])
    assert is_plain(front.get(url)[1])
    assert front.get(url, source=LIBRARY) == (200, cut)


def test_a_picture_with_a_clean_segment_behind_it_is_still_judged(site, squid):
    both = photo("JPEG", True) + (site.folder / "tv/index0.ts").read_bytes()
    assert is_plain(squid.get(site.answer("both", {}, both))[1])


@pytest.mark.parametrize(
    "coding",
    [
        "-c:v mpeg2video -r 25 -f mxf",
        "-c:v mpeg2video -r 25 -f wtv",
        "-c copy -f nut",
        "-c copy -f h264",
        "-c:v libx265 -preset ultrafast -x265-params log-level=none -f hevc",
        "-c:v mjpeg -f mjpeg",
        "-c:v mpeg4 -f m4v",
    ],
)
def test_other_video_does_not_pass_unseen(site, squid, mitmproxy, coding, tmp_path):
    ffmpeg("-i", site.folder / "face.mp4", "-an", *coding.split(), tmp_path / "video")
    url = site.answer("other", {}, (tmp_path / "video").read_bytes())
    for front in (squid, mitmproxy):
        assert not (body := received(front, url)) or is_plain(body)


@pytest.mark.parametrize("media_type", ["multipart/x-mixed-replace; boundary=frame", "text/event-stream"])
def test_a_camera_whose_boundary_comes_before_its_picture_does_not_pass(site, front, media_type):
    def parts():
        for _ in range(3):
            yield b"--myboundary\r\n"
            time.sleep(0.1)
            yield b"Content-Type: image/jpeg\r\n\r\n%b\r\n" % photo("JPEG", True)

    assert received(front, site.answer("camera", {"Content-Type": media_type}, parts())) == b""
