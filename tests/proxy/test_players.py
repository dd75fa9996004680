"""What real players ask for besides plain segments."""

import gzip
import io
import re

import av
import pytest

from filterd.ingest.hls.cipher import SegmentCipher
from tests.support.broadcasts import Piece, joined, tones
from tests.support.numbered import SLATE, Clip, ffmpeg, numbers, watch
from tests.support.school import Squid, package
from tests.support.servers import MediaMtx, wait_for
from tests.support.viewers import HLS_JS, HLS_PAGE, shown_in

KEYS = [bytes([n]) * 16 for n in (1, 2)]


def get_all(front, site, folder, *names):
    """The bodies, none of which may be refused."""
    replies = [front.get(site.url(folder / name)) for name in names]
    assert [status for status, _ in replies] == [200] * len(names)
    return [body for _, body in replies]


def test_head_and_preflights_for_encrypted_segments_pass_and_spoil_no_key(site, front, tmp_path):
    folder = package(site.folder / "face.mp4", site.folder / tmp_path.name, "aes", 2).parent
    get_all(front, site, folder, "index.m3u8", "key?secret=1")
    for method in ("HEAD", "OPTIONS"):
        for name in ("key?secret=1", "index7.ts"):
            assert front.get(site.url(folder / name), method=method)[0] == 200
    assert get_all(front, site, folder, "index7.ts") == [(folder / "index7.ts").read_bytes()]


def test_session_keys_variables_key_formats_and_a_rotation_after_an_encrypted_map(site, front, tmp_path):
    folder = package(site.folder / "face.mp4", site.folder / tmp_path.name, "fmp4", 2).parent
    ciphers = [SegmentCipher(key, bytes(16)) for key in KEYS]
    for name, number in (("init.mp4", 0), ("index0.m4s", 0), ("index2.m4s", 1)):
        (folder / name).write_bytes(ciphers[number].encrypt((folder / name).read_bytes()))
    for number, key in enumerate(KEYS):
        (folder / f"key{number}").write_bytes(key)
    key = 'KEY:METHOD=AES-128,URI="key{}",IV=0x0\n'.format
    (folder / "master.m3u8").write_text(
        f'#EXTM3U\n#EXT-X-DEFINE:NAME="stem",VALUE="index"\n#EXT-X-SESSION-{key(0)}'
        "#EXT-X-STREAM-INF:BANDWIDTH=1\n{$stem}.m3u8\n"
    )
    (folder / "index.m3u8").write_text(
        f'#EXTM3U\n#EXT-X-DEFINE:IMPORT="stem"\n#EXT-X-{key(0)}'
        '#EXT-X-KEY:METHOD=AES-128,URI="skd://other",KEYFORMAT="com.example"\n'
        f'#EXT-X-MAP:URI="init.mp4"\n#EXTINF:2,\n{{$stem}}0.m4s\n#EXT-X-{key(1)}#EXTINF:2,\n{{$stem}}2.m4s\n'
    )
    names = "master.m3u8", "key0", "index.m3u8", "init.mp4", "index0.m4s", "key1", "index2.m4s"
    assert get_all(front, site, folder, *names) == [(folder / name).read_bytes() for name in names]


def test_periods_that_share_a_template_are_read_with_their_own_headers(site, squid, tmp_path):
    (folder := site.folder / tmp_path.name).mkdir()
    periods = ""
    for number, kind in ((1, "h264"), (2, "hevc")):
        cut = package(
            Clip(10, kind=kind, fps=10).write(tmp_path / f"{kind}.mp4"), tmp_path / kind, "dash", 2
        ).parent
        (cut / "init-stream0.m4s").rename(folder / f"{kind}.mp4")
        (cut / "chunk-stream0-00001.m4s").rename(folder / f"{number}.m4s")
        template = (
            f'<SegmentTemplate media="$Number$.m4s" initialization="{kind}.mp4" startNumber="{number}"/>'
        )
        periods += f'<Period><AdaptationSet>{template}<Representation id="v"/></AdaptationSet></Period>'
    (folder / "index.mpd").write_text(f'<MPD type="static">{periods}</MPD>')
    names = "index.mpd", "h264.mp4", "hevc.mp4", "1.m4s", "2.m4s"
    assert get_all(squid, site, folder, *names) == [(folder / name).read_bytes() for name in names]


def test_a_file_with_all_its_segments_gives_its_header_to_later_ranges(site, squid, tmp_path):
    playlist = package(site.folder / "clean.mp4", site.folder / tmp_path.name, "dash", 1, "-single_file", 1)
    file = playlist.with_name("index-stream0.mp4")
    start, end = map(int, re.findall(r'mediaRange="(\d+)-(\d+)"', playlist.read_text())[0])
    get_all(squid, site, playlist.parent, playlist.name, file.name)
    asked = {"Range": f"bytes={start}-{end}", "User-Agent": "Lavf/61"}
    assert squid.get(site.url(file), asked) == (206, file.read_bytes()[start : end + 1])


def test_ffmpeg_gets_the_same_of_single_file_dash_as_without_a_proxy(site, front, tmp_path):
    rate = "-b:v 1M -maxrate 1M -bufsize 1M -nal-hrd cbr -g 25 -preset ultrafast"
    ffmpeg(
        "-i", Clip(300, fps=25).write(tmp_path / "a.mp4"), *rate.split(), padded := tmp_path / "padded.mp4"
    )
    url = site.url(package(padded, site.folder / tmp_path.name, "dash", 2, "-single_file", 1))
    assert "HTTP error" not in front.play(url, tmp_path / "seen.mkv")  # FFmpeg 5 miscounts its own list
    ffmpeg("-i", url, "-c", "copy", tmp_path / "direct.mkv")
    assert len(shown := numbers(watch(tmp_path / "seen.mkv"))) >= 200
    assert shown == numbers(watch(tmp_path / "direct.mkv"))


def test_a_large_gzip_encoded_segment_gets_its_slate_or_passes(site, front):
    for name, shown in (("index1.ts", [SLATE] * 10), ("index0.ts", [*range(10)])):
        padded = (site.folder / "tv" / name).read_bytes() + b"G\x1f\xff\x10".ljust(188, b"\xff") * 4000
        url = site.answer("packed", {"Content-Encoding": "gzip"}, gzip.compress(padded, 0))
        for _ in range(5):  # Squid stalls only now and then
            with front.open(url) as reply:
                body = gzip.decompress(reply.read()) if reply.headers["Content-Encoding"] else reply.read()
            assert [picture.number for picture in watch(io.BytesIO(body))] == shown


def test_a_segment_whose_tracks_change_is_judged_to_its_end(site, squid, tmp_path):
    sound = (("aac", "stereo", "eng", 400),)
    for inserts in ((), (range(8, 10),)):
        pieces = [Piece(Clip(10, fps=10), sound), Piece(Clip(10, inserts, fps=10), sound, 0x200, 1.0)]
        data = joined(pieces, tmp_path / "in.ts").read_bytes()
        status, body = squid.get(site.answer("break/1.ts", {}, data))
        assert status == 200
        assert [each.number for each in watch(io.BytesIO(body))] == [SLATE] * 20 if inserts else body == data


@pytest.mark.parametrize("packaging", ["mpegts", "fmp4", "packed"])
def test_sound_with_segments_of_its_own_is_silenced_under_a_block(site, squid, packaging, tmp_path):
    (folder := site.folder / tmp_path.name).mkdir()
    kind = "fmp4" if packaging == "fmp4" else "mpegts"
    options = ["-hls_time", 2, "-hls_playlist_type", "vod", "-hls_segment_type", kind, "-muxdelay", 0]
    options += ["-var_stream_map", "v:0,agroup:a a:0,agroup:a", "-master_pl_name", "master.m3u8"]
    ffmpeg("-i", site.folder / "face.mp4", "-c", "copy", *options, folder / "%v.m3u8")
    if packaging == "packed":
        for segment in folder.glob("1?.ts"):
            ffmpeg("-i", segment, "-c", "copy", tmp_path / "sound.aac")
            with av.open(segment) as container:
                stamp = b"com.apple.streaming.transportStreamTimestamp\0" + max(
                    next(container.demux()).pts, 0
                ).to_bytes(8)
            frame = b"PRIV" + len(stamp).to_bytes(4) + bytes(2) + stamp
            segment.write_bytes(
                b"ID3\4\0\0" + len(frame).to_bytes(4) + frame + (tmp_path / "sound.aac").read_bytes()
            )
    suffix = "m4s" if kind == "fmp4" else "ts"
    inits = [path.name for path in sorted(folder.glob("init*"))]
    get_all(squid, site, folder, "master.m3u8", "0.m3u8", "1.m3u8", *inits)
    loud = []
    for number in range(4):
        _, sound = get_all(squid, site, folder, f"0{number}.{suffix}", f"1{number}.{suffix}")
        header = (folder / inits[1]).read_bytes() if inits else b""
        loud.append(sum(tone.duration_s for tone in tones(io.BytesIO(header + sound))))
    assert loud[1] < 0.5
    assert sum(loud) == pytest.approx(6, abs=0.5)


@pytest.mark.slow
def test_low_latency_hls_plays_in_chromium(site, daemon, tmp_path):
    if not HLS_JS.exists():
        pytest.skip("hls.js is not installed")
    film = Clip(600, (range(250, 253),), gop=10, b_frames=0, fps=10, audio=("aac",))
    (site.folder / "hls.js").write_bytes(HLS_JS.read_bytes())
    page = site.answer("page", {"Content-Type": "text/html"}, HLS_PAGE.encode())
    with MediaMtx(tmp_path, hlsVariant="lowLatency", hlsAlwaysRemux=True) as server:
        further_port = f"acl web_ports port {server.hls_port}"
        with (
            Squid(site, daemon.icap_port, further_port) as squid,
            server.publisher(film.write(tmp_path / "a.mp4"), "tv"),
        ):
            wait_for(lambda: "converting into HLS" in server.output)
            with squid.browser(
                tmp_path, f"{page}?http://127.0.0.1:{server.hls_port}/tv/index.m3u8"
            ) as viewer:
                wait_for(
                    lambda: max(filter(None, shown_in(viewer, "hls")), default=0) > 300,
                    120,
                    lambda: viewer.output[-3000:],
                )
    shown = shown_in(viewer, "hls")
    assert "_HLS_skip=YES" in viewer.output
    assert "hls ends" not in viewer.output
    assert "answered 403" not in viewer.output
    assert not set(shown) & film.inserted
    assert SLATE in shown
    assert len({*range(200, 240), *range(270, 300)} & set(shown)) > 35
