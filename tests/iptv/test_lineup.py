import asyncio
from unittest.mock import patch

import pytest

from filterd.config import Config, PlaylistSettings
from filterd.config.values import is_stream_name
from filterd.core.errors import SourceError
from filterd.daemon.checks import run_checks
from filterd.iptv.lineup import Lineup
from filterd.iptv.provider import Provider


def lineup_of(text, url="list.m3u", **settings):
    return Lineup("tv", PlaylistSettings(url=url, **settings), text.encode())


def titled(*titles):
    return "".join(f"#EXTINF:-1,{title}\nhttp://p.example/{n}\n" for n, title in enumerate(titles))


@pytest.mark.parametrize(
    "channel",
    [
        "http://p.example/live/anna77/pw+9xyz/1.ts",
        "http://p.example:8080/anna77/pw%2B9xyz/1",
        "rtsp://anna77:pw+9xyz@p.example/1",
        "https://p.example/1.m3u8?user=anna77&wmsAuthSign=pw%2B9xyz",
    ],
)
@pytest.mark.parametrize(
    "link",
    [
        "http://P.example:81/9xyz/a.png",
        "http://images.p.example/9xyz/a.png",
        "http://cdn.example/anna77/pw+9xyz/a.png",
        "http://cdn.example/a-pw%2B9xyz.png",
        "http://cdn.example/a.png?x=9xyz",
        "http://a:9xyz@cdn.example/a.png",
    ],
)
def test_the_login_reaches_no_viewer_wherever_the_provider_puts_it(channel, link):
    lineup = lineup_of(
        f'#EXTM3U x-tvg-url="https://guides.example/uk.xml,{link}" account="anna77"\n'
        f'#EXTINF:-1 tvg-logo="{link}" tvg-id="{link}" catchup-source="{channel}",anna77 expires {channel}\n'
        f"#KODIPROP:inputstream.adaptive.license_key={link}\n{channel}"
    )
    assert lineup.m3u("http://f/live", "?token=v").splitlines() == [
        "#EXTM3U"
        + "".join(
            f' {key}="http://f/live/tv/guide/0.xml?token=v,http://f/live/tv/guide/1.xml?token=v"'
            for key in ("url-tvg", "x-tvg-url")
        ),
        '#EXTINF:-1 tvg-id="" tvg-logo="http://f/live/tv.expires/logo?token=v",*** expires',
        "http://f/live/tv.expires.ts?token=v",
    ]


def test_a_token_in_any_path_makes_a_logo_private():
    lineup = lineup_of(
        '#EXTINF:-1 tvg-logo="http://cdn.example/K9F2QX/a.png",A\nhttp://p.example/iptv/K9F2QX/7/index.m3u8\n'
        '#EXTINF:-1 tvg-logo="http://cdn.example/Z8Z8Z8/b.png",B\nhttp://p.example/8\n'
        '#EXTINF:-1 tvg-logo="http://cdn.example/live/c.png",C\nhttp://p.example/live/9\n'
        '#EXTINF:-1 tvg-logo="http://cdn.example/7G7G7G/d.png",D\nhttp://p.example/7?sid=7G7G7G\n'
        '#EXTINF:-1 tvg-logo="http://cdn.example/arte.png",E\nhttp://p.example/arte.m3u8\n',
        url="http://lists.example/Z8Z8Z8.m3u",
    )
    assert [logo.public for logo in lineup.logos.values()] == [False, False, True, False, True]


def test_a_guides_own_token_is_taken_out_of_it():
    lineup = lineup_of('#EXTM3U url-tvg="http://epg.example/x.xml?key=T0K3N"\n' + titled("A"))
    guide = '<tv for="T0K3N"><icon src="http://epg.example/Q7/a.png"/><icon src="http://cdn.example/a.png"/>'
    assert (
        lineup.scrubber.cleared(guide) == '<tv for="***"><icon src=""/><icon src="http://cdn.example/a.png"/>'
    )


def test_names_come_from_titles_and_are_all_different():
    names = list(
        lineup_of(titled("BBC One", "BBC One +1", "bbc/one", "Первый", "★", "", "x" * 99, "x" * 98)).channels
    )
    assert names[:6] == [
        "tv.bbc-one",
        "tv.bbc-one-plus-1",
        "tv.bbc-one.2",
        "tv.первый",
        "tv.channel",
        "tv.channel.2",
    ]
    assert len(names) == 8
    assert all(map(is_stream_name, names))


def test_groups_are_chosen_and_hidden():
    groups = ["[UK] Kids", "[UK] Late", "Sport;Late", "sport", "Films"]
    text = "".join(f'#EXTINF:-1 group-title="{g}",{n}\nhttp://p.example/{n}\n' for n, g in enumerate(groups))
    assert list(lineup_of(text, groups=["[uk]*", "Sport"], hide_groups=["*late"]).channels) == [
        "tv.0",
        "tv.3",
    ]


def test_either_of_an_entrys_groups_hides_it():
    text = '#EXTINF:-1 group-title="Films",A\n#EXTGRP:Late\nhttp://p.example/1\n'
    text += '#EXTINF:-1 group-title="Films",B\nhttp://p.example/2\n'
    assert list(lineup_of(text, hide_groups=["late"]).channels) == ["tv.b"]


async def test_a_pattern_that_matches_nothing_is_told_by_check_and_in_the_log(tmp_path):
    (path := tmp_path / "tv.m3u").write_text("#EXTGRP:Kids\n" + titled("A") + "#EXTGRP:Late\n" + titled("B"))
    settings = PlaylistSettings(url=str(path), groups=["kids"], hide_groups=["late", "*adlut*"])
    warning = "hide_groups: '*adlut*' matches no group"
    *_, finding = [each async for each in run_checks(Config(playlists={"tv": settings}))]
    assert (finding.passed, finding.text.split("; warning: ")[1:]) == (True, [warning])
    provider = Provider("tv", settings)
    with patch("filterd.iptv.provider.log") as log:
        refreshing = asyncio.create_task(provider.keep_current())
        await provider.tried.wait()
        refreshing.cancel()
    log.warning.assert_called_once_with("playlist %s: %s", "tv", warning)


def test_a_provider_cannot_name_a_file():
    with pytest.raises(SourceError, match=r"0 channel.*4 of a kind"):
        lineup_of("#EXTM3U\n/home/film.mp4\nfile:///home/film.mp4\nwhip:\nconcat:a|b")


def test_a_channel_gets_the_playlists_policy_but_not_its_login():
    text = "#EXTINF:-1,A\nhttp://p.example/1|Referer=r\n#EXTINF:-1,B\nhttp://p.example:port/2"
    lineup = lineup_of(text, policy="strict", username="u", password="p", user_agent="Box", latch_after=2)
    stream = lineup.stream("tv.a")
    assert (stream.policy, stream.latch_after) == ("strict", 2)
    assert stream.request_headers == {"User-Agent": "Box", "Referer": "r"}
    assert stream.with_login == "http://p.example/1"
    with pytest.raises(SourceError, match="no valid URL"):
        lineup.stream("tv.b")
