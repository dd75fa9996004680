import gzip
import lzma
from xml.etree import ElementTree

import pytest

from filterd.config import load_config
from filterd.core.errors import SourceError
from filterd.iptv.provider import Provider

PLAYLIST = """#EXTM3U url-tvg="http://127.0.0.1:9/never"
#EXTINF:-1 tvg-id="kids.uk" group-title="Kids",Kids
http://p.example/live/video/0000/1.ts
#EXTINF:-1 tvg-name="The_News" group-title="News",Headlines
http://p.example/live/video/0000/2.ts
#EXTINF:-1 tvg-id="late.uk" group-title="Late",Kids
http://p.example/live/video/0000/3.ts
"""
CHANNELS = {"Kids.uk": "Children", "17": "The News", "late.uk": "Kids", "other.uk": "Not in the playlist"}


def guide_with(title="Télé", programmes=1):
    channels = [
        f'<channel id="{i}"><display-name>{name}</display-name></channel>' for i, name in CHANNELS.items()
    ]
    shows = [
        f'<programme start="20270102100000 +0000" channel="{i}"><title>{title}</title><!-- 0000 -->'
        '<desc>For video/0000</desc><video><quality>HD</quality></video><icon src="http://p.example/i"/></programme>'
        for i in CHANNELS
    ]
    return "\n".join(
        ['<!DOCTYPE tv SYSTEM "xmltv.dtd"><tv for="0000">', *channels, *shows * programmes, "</tv>"]
    )


@pytest.fixture
def served(tmp_path):
    (tmp_path / "tv.m3u").write_text(PLAYLIST)
    (tmp_path / "c.yaml").write_text("playlists: {tv: {url: tv.m3u, guide: guide, hide_groups: [late]}}")
    provider = Provider("tv", load_config(tmp_path / "c.yaml").playlists["tv"])

    async def serve(content):
        (tmp_path / "guide").write_bytes(content)
        lineup = await provider.load()
        (url,) = lineup.guides
        return b"".join([piece async for piece in provider.guide(url, lineup)])

    return serve


async def test_only_the_offered_channels_are_in_it(served):
    guide = ElementTree.fromstring(await served(guide_with().encode()))
    assert [each.get("id") or each.get("channel") for each in guide] == ["Kids.uk", "17"] * 2


async def test_hiding_the_login_leaves_markup_and_times_alone(served):
    text = await served(guide_with().encode())
    show = ElementTree.fromstring(text).find("programme")
    assert (show.get("start"), show.findtext("video/quality")) == ("20270102100000 +0000", "HD")
    assert (show.findtext("desc"), show.find("icon").get("src")) == ("For ***/***", "")
    assert b"0000" not in text.replace(b"20270102100000 +0000", b"")


@pytest.mark.parametrize(
    "packed",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: gzip.compress(text[:900].encode()) + gzip.compress(text[900:].encode()) + bytes(9),
        lambda text: lzma.compress(text[:900].encode()) + lzma.compress(text[900:].encode()),
        lambda text: b'<?xml version="1.0" encoding="ISO-8859-1"?>' + text.encode("latin-1"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: b'\n<?xml version="1.0"?>' + text.encode(),
    ],
    ids=["gzip", "members", "xz", "latin-1", "marked", "blank line"],
)
async def test_its_packing_makes_no_difference(served, packed):
    text = guide_with(programmes=500)
    assert await served(packed(text)) == await served(text.encode())


@pytest.mark.parametrize("title", ["Tom & Jerry &amp; Spike", "<![CDATA[Tom & Jerry & Spike]]>"])
async def test_a_bare_ampersand_costs_nothing(served, title):
    guide = ElementTree.fromstring(await served(guide_with(title, 500).encode()))
    assert [each.text for each in guide.iter("title")] == ["Tom & Jerry & Spike"] * 1000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (guide_with().encode()[:-200], "cut short"),
        (gzip.compress(guide_with().encode())[:-4], "cut short"),
        (lzma.compress(guide_with().encode())[:-40], "cut short|not an XMLTV"),
        (gzip.compress(guide_with().encode())[:-8] + bytes(8), "damaged"),
        (b"<html>Wrong password</html>", "not an XMLTV"),
        (b"", "not an XMLTV"),
    ],
    ids=["text", "gzip", "xz", "checksum", "page", "empty"],
)
async def test_a_part_of_a_guide_does_not_pass_for_a_whole_one(served, content, cause):
    with pytest.raises(SourceError, match=cause):
        await served(content)
