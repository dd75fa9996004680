import pytest

from filterd.ingest.address import Address


@pytest.mark.parametrize(
    ("url", "keys", "expected"),
    [
        ("rtsp://h/tv", {"username": "a@b", "password": "p/:"}, "rtsp://a%40b:p%2F:@h/tv"),
        ("rtsp://me@h/tv", {"password": "p"}, "rtsp://me:p@h/tv"),
        ("rtsp://me:old@h/tv", {"password": "p"}, "rtsp://me:p@h/tv"),
        ("rtsp://me:p%40@h/tv", {"username": "you"}, "rtsp://you:p%40@h/tv"),
        ("rtsp://h/tv", {"password": "p"}, "rtsp://:p@h/tv"),
        ("rtsp://me:p@h/tv", {}, "rtsp://me:p@h/tv"),
        ("film.mp4", {"password": "p"}, "film.mp4"),
    ],
)
def test_no_part_of_a_login_is_dropped(url, keys, expected):
    assert Address(url=url, **keys).with_login == expected


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://h/user=a&password=SECRET", "rtsp://h/***"),
        ("rtsp://h:554/live/SECRET", "rtsp://h:554/live/***"),
        ("http://h/movie/ana/0000/1.mp4?t=SECRET", "http://h/movie/***/***/1.mp4"),
        ("http://h/u/p/1", "http://h/***/***/***"),
        ("http://h/hls/secret.m3u8", "http://h/hls/***"),
        ("http://h/9f8e7d6c5b4a.mp4", "http://h/***"),
        ("http://h/live/a@SECRET/1.ts", "http://..."),
        ("rtsp://me:SE/CRET@h/tv", "rtsp://..."),
        ("rtsp://me:SECRET@h/tv", "rtsp://h/tv"),
        ("https://h/videos/Big%20Film-2.mkv", "https://h/videos/Big%20Film-2.mkv"),
        ("films/a?b.mp4", "films/a?b.mp4"),
    ],
)
def test_what_could_be_a_secret_is_not_shown(url, shown):
    assert Address.of(url).redacted == shown
    assert Address.of(url).label.partition("#")[0] == shown


def test_a_label_tells_addresses_apart_whatever_the_login():
    labels = [Address.of(f"http://{url}").label for url in ("h/play?id=1", "a:b@h/play?id=1", "h/play?id=2")]
    assert labels[0] == labels[1] != labels[2]
