import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.core.errors import SourceError
from filterd.iptv.m3u import MAX_LINE, m3u_line, read_m3u

URL = "http://tv.example/1.ts"


@pytest.mark.parametrize(
    ("lines", "title", "attributes"),
    [
        (
            '#EXTINF:-1 tvg-id="a" group-title="News, UK",One, Two',
            "One, Two",
            {"tvg-id": "a", "group-title": "News, UK"},
        ),
        ("#EXTINF:0,Télé", "Télé", {}),
        ("#EXTINF:-1 Plain", "Plain", {}),
        ("#extinf: -1  TVG-ID=a tvg-name='B c' , Spaced ", "Spaced", {"tvg-id": "a", "tvg-name": "B c"}),
        ('#EXTINF:-1,tvg-id="a" tvg-logo="",Early comma', "Early comma", {"tvg-id": "a", "tvg-logo": ""}),
        (
            '#EXTINF:-1 tvg-name="The "A" Team"tvg-id="a",The "A"',
            'The "A"',
            {"tvg-name": 'The "A" Team', "tvg-id": "a"},
        ),
        (
            '#EXTINF:-1 tvg-id="a", group-title="Kids",Commas',
            "Commas",
            {"tvg-id": "a", "group-title": "Kids"},
        ),
        (
            '#EXTINF:-1 tvg-id="a" HD group-title="Kids",Stray',
            "Stray",
            {"tvg-id": "a", "group-title": "Kids"},
        ),
        ("#EXTINF:-1,E=mc2", "E=mc2", {}),
        ("#EXTINF:-1,One\r\n\r\n#EXTGRP:Kids\r#KODIPROP:x=y", "One", {"group-title": "Kids"}),
        ("#EXTGRP:Kids\n#EXTINF:-1,One", "One", {"group-title": "Kids"}),
        ('#EXTINF:-1 tvg-id="lost",No URL\n#EXTINF:-1,One', "One", {}),
    ],
)
def test_entries_as_providers_write_them(lines, title, attributes):
    header, (entry,) = read_m3u(f'\ufeff#EXTM3U url-tvg="g"\n{lines}\n {URL} '.encode())
    assert (header, entry.title, entry.attributes, entry.url) == ({"url-tvg": "g"}, title, attributes, URL)


def test_a_group_holds_for_the_entries_that_follow_it():
    lines = ["#EXTGRP:Late", "a", "b", '#EXTINF:-1 group-title="Kids",', "c", "d", "#EXTGRP:", "e"]
    entries = read_m3u("\n".join(lines).encode())[1]
    assert [entry.attributes.get("group-title") for entry in entries] == [
        "Late",
        "Late",
        "Kids",
        "Late",
        None,
    ]


@pytest.mark.parametrize("encodings", [("cp1252", "cp1252"), ("utf-8", "cp1252"), ("utf-8-sig", "utf-8-sig")])
def test_the_encoding_makes_no_difference(encodings):
    text = f'#EXTINF:-1 group-title="Épouvante",Ciné \N{EN DASH} 5 €\n{URL}\n'
    assert read_m3u(b"".join(map(text.encode, encodings))) == read_m3u(2 * text.encode())


@pytest.mark.parametrize(
    "lines",
    [
        "#EXTINF:-1,A\n#EXTVLCOPT:http-user-agent=Box 1\n#EXTVLCOPT:http-referrer=http://r/\n"
        f"#EXTVLCOPT:http-origin=o\n#EXTVLCOPT:http-cookie=id=7\n#EXTVLCOPT:http-reconnect=true\n{URL}",
        f"#EXTINF:-1,A\n{URL}|User-Agent=Box%201&Referer=http://r/&Cookie=id%3D7&origin=o&Range=bytes=9-",
        f'#EXTINF:-1 http-user-agent="Box 1" http-referrer="http://r/",A\n#EXTHTTP:[\n#EXTHTTP:7\n'
        f'#EXTHTTP:{{"cookie": "id=7", "Origin": "o"}}\n{URL}|User-Agent=x%0D%0AHost: y',
        "#KODIPROP:inputstream.adaptive.stream_headers=User-Agent=Box%201&Referer=http://r/\n#EXTINF:-1,A\n"
        f"#KODIPROP:inputstream.adaptive.manifest_headers=Origin=o&Cookie=id=7\n#KODIPROP:mimetype=a=b\n{URL}",
    ],
)
def test_a_channel_names_its_own_headers(lines):
    (entry,) = read_m3u(lines.encode())[1]
    assert entry.url == URL
    assert entry.headers == {"User-Agent": "Box 1", "Referer": "http://r/", "Origin": "o", "Cookie": "id=7"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>wrong password hunter2</html>", "not an M3U"),
        (b"", "not an M3U"),
        ("#EXTM3U\n".encode("utf-16"), "UTF-8"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n", "one HLS stream"),
        pytest.param(b"#EXTM3U\n" + b"x" * (MAX_LINE + 1), "line 2 is longer", id="long"),
    ],
)
def test_what_is_no_playlist_is_refused(content, cause):
    with pytest.raises(SourceError, match=cause):
        read_m3u(content)


@settings(derandomize=True, deadline=None)
@given(*[st.text('a ,="\n\r#\u2028', max_size=12)] * 2)
def test_no_text_can_add_a_line_or_an_attribute(value, title):
    line = m3u_line("#EXTINF:-1", {"tvg-id": value}, title)
    (entry,) = read_m3u(f"{line}\n{URL}".encode())[1]
    assert (list(entry.attributes), entry.url) == (["tvg-id"], URL)
