"""HLS and plain HTTP sources, from a server on loopback."""

from functools import partial

import pytest

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.offline.censor import censor
from tests.support.broadcasts import Piece, tones
from tests.support.gating import marker_analyzer
from tests.support.numbered import Clip, ffmpeg, numbers, watch
from tests.support.school import Site, package

CLIP = Clip(40, gop=10, fps=10, audio=("aac",))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        CLIP.write(site.folder / "film.mp4")
        yield site


def pictures(url, max_height=None, **settings):
    with Source(Address(url=url, **settings), max_height=max_height) as source:
        return [picture for chunk in source.chunks() for picture in chunk.pictures]


@pytest.mark.parametrize("named", ["index", "key"])
def test_segments_and_keys_on_an_untrusted_server_are_refused(site, named):
    playlist = package(site.folder / "film.mp4", site.folder / f"tls-{named}", "aes", 1)
    secure = site.url(playlist.parent, secure=True)
    playlist.write_text(playlist.read_text().replace(named, f"{secure}/{named}"))
    with pytest.raises(SourceError, match="certificate"):
        pictures(site.url(playlist))
    for trust in ({"ca_file": site.certificate}, {"verify_tls": False}):
        assert len(pictures(site.url(playlist), **trust)) == CLIP.frames


@pytest.mark.parametrize("suffix", ["", ".jpg", ".php?n=1"])
def test_segments_play_under_any_name_and_each_request_has_the_headers(site, suffix):
    playlist = package(site.folder / "film.mp4", site.folder / f"names{len(suffix)}", "ts", 1)
    asked = []

    def answer(data, request):
        asked.append((request.headers["Origin"], request.headers["Cookie"]))
        request.send(200, {}, data)

    for segment in playlist.parent.glob("*.ts"):
        path = f"{playlist.parent.name}/{segment.stem}{suffix.partition('?')[0]}"
        site.special[path] = partial(answer, segment.read_bytes())
    playlist.write_text(playlist.read_text().replace(".ts", suffix))
    headers = {"Origin": "https://tv.example", "Cookie": "id=1"}
    assert len(pictures(site.url(playlist), headers=headers)) == CLIP.frames
    assert asked == [("https://tv.example", "id=1")] * 4


@pytest.mark.parametrize(("max_height", "chosen"), [(None, 216), (200, 180), (100, 144)])
def test_only_the_best_variant_that_fits_is_fetched(site, max_height, chosen, tmp_path):
    master = "#EXTM3U\n"
    for height in (144, 216, 180):
        master += f"#EXT-X-STREAM-INF:BANDWIDTH={height}000,RESOLUTION=320x{height}\n{height}/index.m3u8\n"
    fetched, folder = [], site.folder / tmp_path.name
    package(Clip(10, fps=10, size=(320, chosen)).write(tmp_path / "a.mp4"), folder / str(chosen), "ts", 1)
    for other in {144, 180, 216} - {chosen}:
        site.special[f"{folder.name}/{other}/index.m3u8"] = fetched.append
    (folder / "master.m3u8").write_text(master)
    assert {each.frame.height for each in pictures(site.url(folder / "master.m3u8"), max_height)} == {chosen}
    assert not fetched


@pytest.mark.parametrize("packaging", ["mpegts", "fmp4"])
def test_separate_sound_keeps_its_languages_and_stops_under_a_block(site, packaging, tmp_path):
    sounds = (("aac", "stereo", "eng", 400), ("aac", "stereo", "deu", 800))
    film = Piece(Clip(40, (range(20, 30),), gop=10, fps=10), sounds).write(tmp_path / "film.mkv")
    (folder := site.folder / packaging).mkdir()
    groups = "v:0,agroup:a a:0,agroup:a,language:en,default:yes a:1,agroup:a,language:de-AT"
    options = ["-hls_time", 1, "-hls_playlist_type", "vod", "-hls_segment_type", packaging]
    options += ["-var_stream_map", groups, "-master_pl_name", "master.m3u8"]
    ffmpeg("-i", film, "-map", 0, "-c", "copy", "-b:v", "1M", *options, folder / "%v.m3u8")
    with Source(Address.of(site.url(folder / "master.m3u8"))) as source:
        censor(source, marker_analyzer(), out := tmp_path / "out.ts")
    with Source(Address.of(out)) as written:
        assert [side.language for side in written.tracks.sides] == ["eng", "deu"]
    seen, heard = watch(out), tones(out)
    assert numbers(seen) == [*range(20), *range(30, 40)]
    for hertz in (400, 800):
        assert sum(tone.duration_s for tone in heard if tone.hertz == hertz) == pytest.approx(3, abs=0.3)
    assert not [tone for tone in heard if 2.05 < tone.time_s - seen[0].time_s < 2.85]


def test_a_playlist_on_a_server_cannot_name_a_file(site):
    segment = Clip(10, fps=10).write(site.folder / "private.ts")
    text = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment.as_uri()}\n#EXT-X-ENDLIST\n"
    with pytest.raises(SourceError, match="other than an HTTP address"):
        pictures(site.answer("nosy.m3u8", {}, text.encode()))


def test_a_film_that_breaks_off_is_resumed_where_it_was(site):
    data = CLIP.write(site.folder / "long.ts").read_bytes()

    def answer(request):
        start = int(request.headers["Range"][6:].partition("-")[0])
        request.send_response(206)
        request.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        request.send_header("Content-Length", len(data) - start)
        request.end_headers()
        request.wfile.write(data[start : start + len(data) // 3])
        request.close_connection = True

    site.special["breaking"] = answer
    assert len(pictures(site.url("breaking"))) == CLIP.frames
