"""docs/guide/family.md and its example, with real players."""

import json
from xml.etree import ElementTree

import pytest

from filterd.iptv.m3u import read_m3u
from tests.support.daemon import Subscriber
from tests.support.examples import filterd_from
from tests.support.numbered import SLATE, Clip
from tests.support.provider import LOGO, PASSWORD, USER, IptvProvider
from tests.support.servers import wait_for
from tests.support.viewers import Ffmpeg, Mpv, Vlc

FILM = Clip(450, (range(60, 80), range(300, 320)), gop=15, audio=("aac",), size=(256, 144))
NEWS = Clip(450, (range(20), range(50, 52)), gop=15, audio=("mp2",), size=(256, 144), first=1000)


def test_a_family_gets_the_programme_without_the_inserts_or_the_login(tmp_path, monkeypatch):
    videos = FILM.write(tmp_path / "film.ts"), NEWS.write(tmp_path / "news.ts")

    def path(url):
        return url.removeprefix(daemon.url)

    def plays(player, wanted):
        wait_for(
            lambda: set(player.shown()) & set(wanted), explain=lambda: f"{player.output}\n{daemon.output}"
        )

    with IptvProvider(videos, joins_at_s=0.2) as provider:
        monkeypatch.setenv("IPTV_URL", provider.playlist_url)
        with filterd_from(tmp_path, "iptv/filterd.yaml") as daemon, Subscriber(daemon.mqtt_port) as heard:
            assert daemon.get("/live/tv.m3u")[0] == 401
            playlist = daemon.get("/live/tv.m3u?token=admin")[1]
            header, (film, news, dead, _) = read_m3u(playlist.encode())
            assert (film.attributes["tvg-id"], film.attributes["group-title"]) == ("c0.uk", "Group 0")
            assert news.attributes["tvg-logo"] == "https://logos.example/1.png"
            assert daemon.get(path(film.attributes["tvg-logo"]))[1] == LOGO.decode(errors="replace")
            guide = daemon.get(path(header["url-tvg"]))[1]
            icons = [icon.get("src") for icon in ElementTree.fromstring(guide).iter("icon")]
            assert icons == ["", "https://logos.example/1.png"] * 4
            assert daemon.verdict("tv.uk-channel-0") == "block unjudged"
            assert not provider.most_at_once

            with Ffmpeg(tmp_path, "ts", film.url) as first:
                plays(first, range(90, 450))
                assert daemon.get(path(news.url))[0] == 503
            news_hls = read_m3u(daemon.get("/live/tv.m3u?token=view&format=hls")[1].encode())[1][1].url
            with Ffmpeg(tmp_path, "hls", news_hls) as second:
                plays(second, range(1060, 1450))
            assert first.shown()[0] is second.shown()[0] is SLATE
            assert not {*first.shown(), *second.shown()} & (FILM.inserted | NEWS.inserted)
            assert provider.most_at_once == 1
            assert provider.agents == {"VLC/3.0.20 LibVLC/3.0.20"}
            statuses = [event["status"] for event in heard.events("filterd/tv.uk-channel-0/events", "status")]
            assert statuses[0] == statuses[-1] == "idle"
            assert dead.url.endswith("/live/tv.uk-channel-2.ts?token=view")

            events = json.dumps([(message.topic, message.payload.decode()) for message in heard.received])
            said = playlist + guide + events + daemon.output + daemon.get("/metrics")[1]
    assert USER not in said
    assert PASSWORD not in said
    assert "Traceback" not in daemon.output


@pytest.mark.parametrize(
    ("player", "form"),
    [
        (Mpv, "hls"),
        (Vlc, "ts"),
        *(pytest.param(*pair, marks=pytest.mark.slow) for pair in ((Mpv, "ts"), (Vlc, "hls"))),
    ],
)
def test_it_plays_in_mpv_and_vlc(player, form, tmp_path, monkeypatch):
    with IptvProvider([FILM.write(tmp_path / "film.ts")]) as provider:
        monkeypatch.setenv("IPTV_URL", provider.playlist_url)
        with (
            filterd_from(tmp_path, "iptv/filterd.yaml") as daemon,
            player(tmp_path, f"{daemon.url}/live/tv.m3u?token=view&format={form}") as viewer,
        ):
            wait_for(lambda: set(viewer.shown()) & set(range(100, 300)), explain=lambda: viewer.output)
    shown = set(viewer.shown())
    viewer.forget()
    assert shown & set(range(60))
    assert not shown & FILM.inserted
