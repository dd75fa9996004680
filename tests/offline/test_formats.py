"""Odd and damaged files, through `scan` and `censor` with the real engine."""

import random

import av
import numpy as np
import pytest

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.offline.censor import censor
from filterd.offline.scan import scan_media
from tests.support.engines import faces_engine
from tests.support.footage import scenery, with_faces, write_video
from tests.support.gating import marker_analyzer
from tests.support.numbered import Clip, ffmpeg, numbers, watch

FPS = 10
CONTAINERS = {
    "indexed.mp4": ["-c", "copy", "-movflags", "faststart"],
    "fragments.mp4": ["-c", "copy", "-movflags", "frag_keyframe+empty_moov"],
    "a.mkv": ["-c", "copy"],
    "a.flv": ["-c", "copy"],
    "a.ts": ["-c", "copy"],
    "a.avi": ["-c:v", "mpeg4", "-g", FPS, "-q:v", 2],
    "a.mpg": ["-c:v", "mpeg2video", "-g", FPS, "-q:v", 2],
    "a.wmv": ["-g", FPS, "-q:v", 2],
}


def analyzer():
    return faces_engine().analyzer("faces")


def scanned(path):
    return list(scan_media(Address.of(path), analyzer))[-1]


def censored(path, out, scan_media=None):
    with Source(Address.of(path)) as source:
        return censor(source, scan_media or analyzer(), out)


def hdr(transfer):
    scale = f"zscale=min=170m:tin=bt709:pin=bt709:rin=limited:m=bt2020nc:t={transfer}:p=bt2020:npl=203"
    return ["-vf", f"{scale},format=yuv420p10le", "-color_trc", transfer, "-colorspace", "bt2020nc"]


@pytest.fixture(scope="module")
def insert(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "insert.mp4"
    return write_video(path, with_faces(3, [(1.5, 2)], FPS), FPS)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rotated.mov", ["-vf", "transpose=1"]),
        ("anamorphic.mkv", ["-vf", "scale=106:180,setdar=16/9"]),
        ("interlaced.ts", ["-c:v", "mpeg2video", "-q:v", 2, "-flags", "+ildct+ilme"]),
        ("pq.mp4", hdr("smpte2084")),
        ("hlg.mp4", hdr("arib-std-b67")),
        ("unstamped.h264", ["-x264-params", "bframes=5:b-adapt=0"]),
        ("unstamped.avi", ["-c:v", "libx264", "-x264-params", "bframes=5:b-adapt=0"]),
    ],
)
def test_a_face_is_found_and_covered_where_a_viewer_sees_it(insert, tmp_path, name, options):
    path = tmp_path / name
    ffmpeg("-i", insert, *options, path)
    if name == "rotated.mov":
        ffmpeg("-i", path.rename(tmp_path / "sideways.mov"), "-c", "copy", "-metadata:s:v", "rotate=90", path)
    summary = scanned(path)
    ((start_s, end_s),) = summary.blocked
    assert (summary.error, summary.duration) == (None, pytest.approx(3, abs=0.01))
    assert 0.3 < start_s <= 1.501
    assert end_s >= 1.999
    censored(path, tmp_path / "out.mkv")
    shown = list(read_pictures(tmp_path / "out.mkv"))
    assert [picture.position_s for picture in shown] == pytest.approx(np.arange(30) / FPS, abs=0.01)
    assert shown[0].aspect == pytest.approx(16 / 9, rel=0.01)
    assert np.abs(shown[0].rgb(320, 180).astype(int) - scenery(0)).mean() < 12
    assert not scanned(tmp_path / "out.mkv").blocked


def test_what_moves_in_interlaced_video_is_not_combed(tmp_path):
    woven = np.zeros((288, 352, 3), np.uint8)
    woven[::2, 100:200] = woven[1::2, 140:240] = 255
    source = write_video(tmp_path / "woven.mp4", [woven] * 3)
    ffmpeg("-i", source, "-vf", "setfield=tff", "-flags", "+ildct+ilme", "-q:v", 2, tmp_path / "in.ts")
    seen = list(read_pictures(tmp_path / "in.ts"))[-1].rgb(160, 90).astype(int)
    assert np.abs(np.diff(seen, axis=0)).max() < 30
    assert seen[45, [54, 77, 100], 0] == pytest.approx([128, 255, 128], abs=15)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """Six seconds in each container, with noise so that every second takes a like number of bytes."""
    folder, noise = tmp_path_factory.mktemp("intact"), np.random.default_rng(0)
    frames = (scenery(n, 160, 96) + noise.integers(0, 24, (96, 160, 1), np.uint8) for n in range(6 * FPS))
    outputs = [word for name, options in CONTAINERS.items() for word in (*options, folder / name)]
    exact = {"qp": "0", "g": str(FPS), "threads": "1"}  # so that the same bytes are damaged in every run
    ffmpeg("-i", write_video(folder / "source.mp4", frames, FPS, options=exact), *outputs)
    return folder


def damaged(path, where, folder):
    """Random bytes take the place of a sixth to a third of the file, or its end is cut off."""
    content = bytearray(path.read_bytes())
    sixth = len(content) // 6
    with av.open(path) as container:
        first = next(container.demux(video=0)).pos
    start, end = {"start": (first, first + sixth), "middle": (2 * sixth, 4 * sixth)}.get(
        where, (4 * sixth, len(content))
    )
    content[start:end] = b"" if where == "cut" else random.Random(0).randbytes(end - start)
    (folder / path.name).write_bytes(content)
    return folder / path.name


@pytest.mark.parametrize("name", CONTAINERS)
def test_an_intact_file_is_allowed(intact, name):
    summary = scanned(intact / name)
    assert (summary.verdict, summary.duration) == ("allow", pytest.approx(6, abs=0.11))


@pytest.mark.parametrize(
    ("name", "where"),
    [
        *((name, "middle") for name in CONTAINERS),
        *((name, "start") for name in ("indexed.mp4", "fragments.mp4", "a.mkv", "a.flv", "a.wmv")),
        *((name, "end") for name in ("indexed.mp4", "fragments.mp4", "a.mkv", "a.avi")),
        *((name, "cut") for name in ("indexed.mp4", "a.mkv", "a.flv", "a.avi")),
    ],
)
def test_what_could_not_be_decoded_is_never_allowed(intact, tmp_path, name, where):
    path = damaged(intact / name, where, tmp_path)
    summary = scanned(path)
    assert summary.verdict == "block"
    assert any(cause in summary.error for cause in ("damaged", "cut short"))
    assert summary.duration - sum(end - start for start, end in summary.blocked) < 5.1
    try:
        report = censored(path, tmp_path / "out.mp4")
    except SourceError:
        assert not (tmp_path / "out.mp4").exists()
        return
    assert {span.reason for span in report.covered} == {"unjudged"}
    assert sum(span.end_s - span.start_s for span in report.covered) > 0.5
    assert np.diff([picture.time_s for picture in watch(tmp_path / "out.mp4")]).max() < 0.35


def test_a_reader_that_gives_up_between_two_fragments_is_noticed(intact, tmp_path):
    content = (intact / "fragments.mp4").read_bytes()
    box = content.index(b"moof", len(content) // 2) - 4
    (tmp_path / "in.mp4").write_bytes(content[:box] + bytes(8) + content[box + 8 :])
    assert "cannot be read" in scanned(tmp_path / "in.mp4").error


@pytest.mark.parametrize("packaging", ["mpegts", "fmp4"])
def test_a_segment_that_is_missing_from_a_playlist_is_noticed(intact, tmp_path, packaging):
    options = ["-hls_time", 2, "-hls_playlist_type", "vod", "-hls_segment_type", packaging]
    ffmpeg("-i", intact / "source.mp4", "-c", "copy", *options, playlist := tmp_path / "s.m3u8")
    assert len(list(read_pictures(playlist))) == 6 * FPS
    first, middle, last = sorted(tmp_path.glob("s[0-9].*"))
    for segment in (first, middle, last):
        hidden = segment.rename(tmp_path / "hidden")
        with pytest.raises(SourceError, match=r"segments are missing: ... of 6\.0 s"):
            list(read_pictures(playlist))
        hidden.rename(segment)


def test_a_jump_in_time_is_a_loss_only_where_bytes_were_passed_over(intact, tmp_path):
    ffmpeg("-i", intact / "source.mp4", "-c", "copy", "-output_ts_offset", 60, tmp_path / "later.ts")
    parts = (intact / "a.ts").read_bytes(), (tmp_path / "later.ts").read_bytes()
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    (tmp_path / "damaged.ts").write_bytes(random.Random(0).randbytes(188 * 300).join(parts))
    assert len(list(read_pictures(tmp_path / "joined.ts"))) == 12 * FPS
    with pytest.raises(SourceError, match=r"a part after 6\.0 s"):
        list(read_pictures(tmp_path / "damaged.ts"))


@pytest.mark.parametrize("form", ["avi", "matroska", "flv"])
def test_a_file_that_was_written_to_a_pipe_promises_nothing(intact, tmp_path, form):
    ffmpeg("-i", intact / "a.ts", "-c", "copy", "-seekable", 0, "-f", form, tmp_path / "piped")
    assert len(list(read_pictures(tmp_path / "piped"))) == 6 * FPS


def test_a_recording_of_a_broadcast_may_begin_and_end_anywhere(intact, tmp_path):
    content = (intact / "a.ts").read_bytes()
    (tmp_path / "in.ts").write_bytes(content[len(content) // 4 : -len(content) // 4])
    summary = scanned(tmp_path / "in.ts")
    assert (summary.verdict, summary.duration) == ("allow", pytest.approx(2.5, abs=0.5))


def test_censor_keeps_every_frame_where_segments_join(tmp_path):
    """The second segment's packets are counted afresh, so FFmpeg marks a B-frame before it as corrupt."""
    parts = [
        Clip(40, gop=99, b_frames=3, size=(160, 96), first=n).write(tmp_path / f"{n}.ts") for n in (0, 40)
    ]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with av.open(tmp_path / "in.ts") as container:
        assert any(packet.is_corrupt for packet in container.demux())
    censored(tmp_path / "in.ts", tmp_path / "out.mp4", marker_analyzer())
    assert numbers(watch(tmp_path / "out.mp4")) == list(range(80))
