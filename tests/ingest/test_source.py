import random
import subprocess

import numpy as np
import pytest

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from tests.support.footage import face, with_faces, write_video
from tests.support.servers import program


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("source") / "face.mp4", [face()] * 6)


def convert(source, target, *options, before=()):
    subprocess.run([program("ffmpeg"), "-v", "error", *before, "-i", source, *options, target], check=True)
    return target


def colours(matrix, transfer, primaries, pixels):
    given = "min=170m:tin=bt709:pin=bt709:rin=limited"
    scale = f"zscale={given}:m={matrix}:t={transfer}:p={primaries}:r=limited:npl=203,format={pixels}"
    return ["-vf", scale, "-c:v", "ffv1", "-colorspace", matrix, "-color_trc", transfer]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("anamorphic.mp4", ["-vf", "scale=160:180,setsar=2"]),
        ("full range.avi", ["-c:v", "mjpeg", "-q:v", "2"]),
        ("interlaced.ts", ["-c:v", "mpeg2video", "-q:v", "2", "-flags", "+ildct+ilme"]),
        ("ten: bits.webm", ["-pix_fmt", "yuv420p10le", "-lossless", "1"]),
        ("bt709.mkv", colours("bt709", "bt709", "bt709", "yuv420p")),
        ("pq.mkv", colours("bt2020nc", "smpte2084", "bt2020", "yuv420p10le")),
        ("hlg.mkv", colours("bt2020nc", "arib-std-b67", "bt2020", "yuv420p10le")),
    ],
)
def test_pictures_look_as_a_viewer_sees_them(original, tmp_path, name, options):
    pictures = list(read_pictures(convert(original, tmp_path / name, *options)))
    assert [picture.position_s for picture in pictures] == pytest.approx(np.arange(6) / 30, abs=0.001)
    assert pictures[0].aspect == pytest.approx(16 / 9)
    assert np.abs(pictures[0].rgb(320, 180).astype(int) - face()).mean() < 6


def test_a_rotated_recording_is_upright(original, tmp_path):
    sideways = convert(original, tmp_path / "sideways.mp4", "-vf", "transpose=1")
    phone = convert(sideways, tmp_path / "phone.mov", "-c", "copy", "-metadata:s:v", "rotate=90")
    picture, upright = (list(read_pictures(path))[0] for path in (phone, original))  # noqa: RUF015
    assert picture.aspect == pytest.approx(16 / 9)
    assert np.abs(picture.rgb(320, 180).astype(int) - face()).mean() < 4
    assert np.abs(picture.thumb().astype(int) - upright.thumb()).mean() < 2


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_slide_that_stays_is_no_loss(original, tmp_path, suffix):
    slides = convert(original, tmp_path / f"slides{suffix}", "-vf", "setpts=N*20/TB", "-fps_mode", "vfr")
    with Source(Address.of(slides)) as source:
        chunks = list(source.chunks())
    assert [p.position_s for chunk in chunks for p in chunk.pictures] == pytest.approx(range(0, 120, 20))
    assert not any(chunk.lost for chunk in chunks)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_hole_is_a_loss(tmp_path, suffix):
    noisy = (
        frame + np.random.default_rng(0).integers(0, 9, frame.shape, np.uint8) for frame in with_faces(6, [])
    )
    path = write_video(tmp_path / f"clip{suffix}", noisy)
    with Source(Address.of(path)) as source:
        assert not any(chunk.lost for chunk in source.chunks())
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = random.Random(0).randbytes(third)
    path.write_bytes(content)
    with Source(Address.of(path)) as source:
        assert any(chunk.lost for chunk in source.chunks())


def test_what_cannot_be_read_is_named(original, tmp_path):
    sound = convert("sine=d=1", tmp_path / "sound.m4a", before=["-f", "lavfi"])
    whole = write_video(tmp_path / "whole.mkv", with_faces(8, [])).read_bytes()
    (tmp_path / "half.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "odd.mp4").write_bytes(original.read_bytes().replace(b"avc1", b"zzzz"))
    causes = {
        sound.name: "no video track",
        "half.mkv": "cut short",
        "odd.mp4": "codec",
        "none": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(SourceError, match=cause):
            list(read_pictures(tmp_path / name))
