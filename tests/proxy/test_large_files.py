"""MP4 files over `max_mb`, which is 1 here, through real Squid and mitmproxy."""

import http.client
from contextlib import suppress

import av
import pytest

from tests.support.numbered import Clip, ffmpeg, numbers, watch
from tests.support.school import LIBRARY, received

FPS, FRAMES = 10, 600
FACE = range(402, 403)


@pytest.fixture(scope="module")
def films(site):
    """A minute each, filled up to 5 MB, with open GOPs and the index first."""

    def film(name, inserts):
        plain = Clip(FRAMES, inserts, fps=FPS, audio=("aac",)).write(site.folder / f"{name}.mkv")
        rate = ["-b:v", "600k", "-minrate", "600k", "-maxrate", "600k", "-bufsize", "600k"]
        coding = [
            "-preset",
            "superfast",
            "-x264-params",
            "nal-hrd=cbr:open-gop=1:keyint=20:scenecut=0",
            *rate,
        ]
        ffmpeg("-i", plain, *coding, "-c:a", "copy", site.folder / f"{name}.ts")
        ffmpeg(
            "-i",
            site.folder / f"{name}.ts",
            "-c",
            "copy",
            "-movflags",
            "faststart",
            path := site.folder / f"{name}.mp4",
        )
        assert path.stat().st_size > 4_500_000
        return path

    return film("lesson", ()), film("spoiled", (FACE,))


def as_far_as_it_comes(front, url, headers=None):
    data = b""
    with suppress(http.client.HTTPException, ConnectionError), front.open(url, headers) as reply:
        while reply.status < 300 and (piece := reply.read1(1 << 16)):
            data += piece
    return data


def key_before(path, frame):
    """The offset of the last key picture up to this frame."""
    with av.open(path, options={"ignore_editlist": "1"}) as container:
        return [
            entry.pos for entry in container.streams.video[0].index_entries[: frame + 1] if entry.is_keyframe
        ][-1]


@pytest.mark.slow
def test_a_clean_film_comes_whole_and_plays_to_its_end(site, front, films, tmp_path):
    data = films[0].read_bytes()
    assert front.get(site.url(films[0])) == (200, data)
    assert front.get(site.url(films[0]), {"Range": "bytes=0-"}) == (206, data)
    assert front.play(site.url(films[0], secure=True), tmp_path / "seen.mkv") == ""
    assert numbers(watch(tmp_path / "seen.mkv")) == list(range(FRAMES))


def test_a_film_breaks_off_before_the_span_with_the_face(site, front, films):
    data = as_far_as_it_comes(front, site.url(films[1]))
    assert films[1].read_bytes().startswith(data)
    assert key_before(films[1], 20) < len(data) <= key_before(films[1], FACE.start)


def test_a_range_resumes_anywhere_in_what_was_judged(site, front, films):
    data, url = films[0].read_bytes(), f"{site.url(films[0])}?resumed"
    assert front.get(url) == (200, data)
    for start, end in ((3_000, None), (2_500_000, None), (4_300_000, None), (4_200_001, 4_300_000)):
        asked = {"Range": f"bytes={start}-{end - 1 if end else ''}"}
        assert front.get(url, asked) == (206, data[start:end])


def test_a_seek_gives_no_picture_before_the_next_key_and_all_after_it(site, front, films, tmp_path):
    data = films[1].read_bytes().replace(b"Lavf", tmp_path.name[-4:].encode(), 1)  # new to the daemon
    (file := site.folder / f"{tmp_path.name}-sought").write_bytes(data)
    url, late = site.url(file), key_before(file, 500)
    assert received(front, url, headers={"Range": f"bytes={late}-"}) == b""  # its index is not known yet
    with front.open(url) as reply:
        reply.read(1000)
    assert received(front, url, headers={"Range": f"bytes={late}-{late + 9000}"}) == b""
    assert as_far_as_it_comes(front, url, {"Range": f"bytes={key_before(file, FACE.start)}-"})[176:] == b""
    for frame in (590, 440):  # less than `max_mb` is left, and more
        key = key_before(file, frame)
        start = key_before(file, frame - 25) + 1
        rest = as_far_as_it_comes(front, url, {"Range": f"bytes={start}-"})
        assert rest[key - start :] == data[key:]
        assert data[start + 200 : start + 300] not in rest[:1000]


def test_ffmpeg_seeks(site, front, films, tmp_path):
    assert front.play(f"{site.url(films[1])}?seek", tmp_path / "seen.mkv", "-ss", "55") == ""
    assert set(range(550, FRAMES)) <= set(numbers(watch(tmp_path / "seen.mkv")))


def test_a_large_file_with_its_index_last_follows_the_policy(site, front, films):
    ffmpeg("-i", films[0], "-c", "copy", last := site.folder / "last.mp4")
    assert received(front, site.url(last)) == b""
    assert received(front, site.url(last), source=LIBRARY) == last.read_bytes()
