"""A live channel whose tracks change at a break, through the daemon."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.broadcasts import Piece, tones
from tests.support.daemon import Filterd
from tests.support.numbered import Clip, ffmpeg, numbers, watch
from tests.support.provider import IptvProvider

STEREO, SURROUND = ("aac", "stereo", "eng", 400), ("ac3", "5.1", "eng", 800)
PIECES = [
    Piece(Clip(50, gop=10, fps=10), (STEREO,)),
    Piece(Clip(20, (range(20),), gop=10, fps=10, first=50), (("mp2", "stereo", "eng", 1200),), 0x200, 900),
    Piece(Clip(100, kind="mpeg2", gop=10, fps=10, first=70), (SURROUND, ("aac", "mono", "deu", 1600)), 0x300),
]


@pytest.mark.slow
def test_viewers_keep_picture_and_sound_and_get_all_channels(tmp_path):
    def view(path):
        out = tmp_path / f"{len(path)}.ts"
        ffmpeg("-i", f"{daemon.url}/live/tv.uk-channel-0{path}?token=view", "-c", "copy", "-t", 17, out)
        return out

    with IptvProvider() as provider:
        provider.videos = [[(n / 10, piece) for n, piece in enumerate(pieces_of(tmp_path))]]
        with (
            Filterd(
                tmp_path, {}, playlists={"tv": {"url": provider.playlist_url, "policy": "faces"}}
            ) as daemon,
            ThreadPoolExecutor() as viewers,
        ):
            recordings = list(viewers.map(view, [".ts", "/index.m3u8"]))
    for recording in recordings:
        shown, heard = set(numbers(watch(recording))), tones(recording)
        assert {*range(10, 40), *range(80, 100)} <= shown
        assert not shown & PIECES[1].clip.inserted
        assert {(tone.hertz, tone.channels) for tone in heard} >= {(400, 2), (800, 6)}
        assert 1200 not in {tone.hertz for tone in heard}
    assert "Traceback" not in daemon.output


def pieces_of(folder):
    """A tenth of a second each."""
    for number, piece in enumerate(PIECES):
        data, count = piece.write(folder / "part.ts", number).read_bytes(), piece.clip.frames
        yield from (data[len(data) * n // count : len(data) * (n + 1) // count] for n in range(count))
