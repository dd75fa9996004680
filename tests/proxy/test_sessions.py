"""From a playlist's text to how one of its segments is read."""

from functools import partial

import pytest

from filterd.ingest.hls.playlist import MAX_ENTRIES
from filterd.proxy import hls
from filterd.proxy.dash import read_dash
from filterd.proxy.exchange import Client, Headers, Response, UnreadableError
from filterd.proxy.playlists import UrlRange
from filterd.proxy.sessions import ClientSessions

ADA = Client("10.0.0.1", "ada")
HLS = b"""\xef\xbb\xbf#EXTM3U\r
#EXT-X-MEDIA-SEQUENCE:7\r
#EXT-X-MAP:URI="all.mp4",BYTERANGE="700@0"\r
#EXTINF:2,\r
#EXT-X-BYTERANGE:1000@700\r
all.mp4\r
#EXT-X-KEY:METHOD=AES-128,URI="/keys?a=1,2"\r
#EXTINF:2,\r
#EXT-X-BYTERANGE:500\r
all.mp4\r
#EXT-X-KEY:METHOD=AES-128,URI="data:;base64,AAECAwQFBgcICQoLDA0ODw==",IV=0xFF\r
#EXT-X-PART:DURATION=1,URI="part 1.m4s?id=1"\r
#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://x"\r
#EXTINF:2,\r
//cdn.example/locked.m4s\r
"""
DASH = b"""<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011"><BaseURL>media/</BaseURL><Period>
<AdaptationSet>
  <SegmentTemplate initialization="$RepresentationID$.mp4" media="$RepresentationID$-$Time$.m4s"/>
  <Representation id="v1"/><Representation id="v1-b"/>
  <Representation id="v2" bandwidth="90">
    <SegmentTemplate media="$Bandwidth%04d$/$Number%05d$_$Time$"/></Representation>
</AdaptationSet><AdaptationSet>
  <Representation><BaseURL>one.mp4</BaseURL>
    <SegmentBase><Initialization range="0-799"/></SegmentBase></Representation>
  <Representation><SegmentList><Initialization sourceURL="list.mp4"/><SegmentURL media="a.m4s"/></SegmentList>
  </Representation>
</AdaptationSet></Period></MPD>"""


read_hls = partial(hls.read_hls, known=[])


def knowing(playlist):
    sessions = ClientSessions()
    sessions.add(ADA, playlist)
    return sessions


def fetch(url, start=None, client=ADA):
    if start is None:
        return Response(client, url, 200, Headers())
    return Response(client, url, 206, Headers({"Content-Range": f"bytes {start}-{start + 9}/99999"}))


async def test_hls_gives_each_segment_its_key_vector_and_header():
    sessions = knowing(read_hls("https://tv.example/a/index.m3u8", HLS))
    url = "https://TV.example:443/a/all.mp4"
    assert (
        sessions.find(fetch(url, 0))
        == sessions.find(fetch(url, 700)).init
        == UrlRange("https://tv.example/a/all.mp4")
    )
    assert sessions.find(fetch(url, 700)).encryption is None
    second = sessions.find(fetch(url, 1700))
    assert second.encryption == (UrlRange("https://tv.example/keys?a=1,2"), (8).to_bytes(16))
    assert sessions.find(fetch(url, 1701)) is None
    part = sessions.find(fetch("https://tv.example/a/part%201.m4s?id=1&CMCD=x"))
    assert (await sessions.resource(ADA, part.encryption.key, "key"), part.encryption.iv) == (
        bytes(range(16)),
        (255).to_bytes(16),
    )
    assert sessions.find(fetch("https://tv.example/a/part%201.m4s?id=2")) is None
    assert sessions.find(fetch("https://cdn.example/locked.m4s")).drm


@pytest.mark.parametrize(
    ("path", "start", "init"),
    [
        ("v1-9000.m4s", None, "v1.mp4"),
        ("v1-b-9000.m4s?token=1", None, "v1-b.mp4"),
        ("0090/00001_5", None, "v2.mp4"),
        ("one.mp4", 5000, "one.mp4"),
        ("a.m4s", None, "list.mp4"),
    ],
)
def test_dash_gives_each_segment_its_header(path, start, init):
    sessions = knowing(read_dash("http://tv.example/x.mpd", DASH))
    found = sessions.find(fetch(f"http://tv.example/media/{path}", start))
    assert (
        found.init
        == sessions.find(fetch(f"http://tv.example/media/{init}"))
        == UrlRange(f"http://tv.example/media/{init}")
    )


async def test_one_clients_playlists_and_keys_are_not_anothers():
    sessions, other = knowing(read_hls("https://tv.example/a/index.m3u8", HLS)), Client("10.0.0.1", "bob")
    assert sessions.find(fetch("https://cdn.example/locked.m4s", client=other)) is None
    await sessions.keep(ADA, UrlRange("key"), b"secret")
    with pytest.raises(UnreadableError, match="key did not pass"):
        await sessions.resource(other, UrlRange("key"), "key")


def test_a_live_playlist_is_remembered_for_one_more_version():
    sessions = ClientSessions()
    for number in range(3):
        sessions.add(ADA, read_hls("http://tv.example/", b"#EXTM3U\n#EXTINF:2,\n%d.ts" % number))
    assert [bool(sessions.find(fetch(f"http://tv.example/{n}.ts"))) for n in range(3)] == [False, True, True]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_hls, b"".join(b"#EXTINF:1,\n%d\n" % n for n in range(MAX_ENTRIES + 2))),
        (read_dash, b'<!DOCTYPE MPD [<!ENTITY a SYSTEM "x">]><MPD >&a;</MPD>'),
        (read_dash, b"<MPD ><Period>"),
    ],
    ids=["long", "entity", "cut short"],
)
def test_playlists_beyond_the_limits_are_not_read(read, text):
    with pytest.raises(ValueError, match=r"playlist|manifest"):
        read("http://tv.example/", text)


def test_reloads_of_low_latency_hls_are_one_playlist_and_deltas_keep_its_map():
    sessions, url = (
        knowing(read_hls("http://tv.example/other.m3u8", b"#EXTM3U\n#EXTINF:2,\nother.ts")),
        "http://tv.example/",
    )
    whole = b'#EXTM3U\n#EXT-X-MAP:URI="init.mp4"\n#EXTINF:1,\n0.mp4\n#EXTINF:1,\n1.mp4\n'
    sessions.add(ADA, read_hls(f"{url}a.m3u8?id=1", whole))
    for number in range(2, 100):
        delta = f"#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:{number - 2}\n#EXT-X-SKIP:SKIPPED-SEGMENTS=2\n"
        delta += f"#EXTINF:1,\n{number}.mp4"
        asked = f"{url}a.m3u8?_HLS_msn={number}&id=1&_HLS_skip=YES"
        sessions.add(ADA, hls.read_hls(asked, delta.encode(), sessions.playlists(ADA)))
    assert (
        sessions.find(fetch(f"{url}99.mp4")).init
        == sessions.find(fetch(f"{url}97.mp4")).init
        == UrlRange(f"{url}init.mp4")
    )
    assert sessions.find(fetch(f"{url}other.ts"))
